import sys
from importlib import import_module

from amc_sweep.worker import cpu_name, library_versions

BENCHMARKS = [
    "inference",
    "agreement",
    "main_grid",
    "training",
    "attacks",
    "cells",
    "driver",
    "signals",
    "adaptive",
    "growth",
]

if __name__ == "__main__":
    print(cpu_name(), library_versions())
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n{name}", flush=True)
        import_module(f"benchmarks.{name}").main()
