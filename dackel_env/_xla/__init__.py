"""How a compiled JAX program calls the engine: directly on a CPU, or else through the host."""
