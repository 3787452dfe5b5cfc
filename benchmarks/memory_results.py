"""Makes the stored results of the memory benchmark again, from the two shipped sweeps.

usage: python benchmarks/memory_results.py [WORKERS]
"""

import sys

from dackel_train import sweep
from dackel_train._studies.memory.results import curves_of, store

if __name__ == "__main__":
    workers = int(sys.argv[1]) if sys.argv[1:] else 1
    sweeps = [sweep(name, workers=workers, progress=True) for name in ("memory", "memory-open")]
    if failures := [failure for each in sweeps for failure in each["failures"]]:
        sys.exit(f"runs failed: {failures}")
    store(curve for each in sweeps for curve in curves_of(each))
