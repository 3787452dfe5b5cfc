"""The memory model's rates, fitted to what people said that they remembered."""
