"""Makes the stored results of the memory benchmark again, from its shipped sweep.

usage: python benchmarks/memory_results.py [WORKERS]
"""

import sys

from dackel_train import sweep
from dackel_train._experiments.memory.results import curves_of, store

if __name__ == "__main__":
    result = sweep("memory", workers=int(sys.argv[1]) if sys.argv[1:] else 1, progress=True)
    if result["failures"]:
        sys.exit(f"runs failed: {result['failures']}")
    store(curves_of(result))
