import sys
from importlib import import_module

from amc_sweep.workers.worker import cpu_name, library_versions
from amc_tasks.learning.fast.probe import tuned_cpu

BENCHMARKS = [
    "whole_job",
    "inference",
    "main_grid",
    "agreement",
    "training",
    "spreading",
    "progress",
    "attacks",
    "cells",
    "driver",
    "signals",
    "adaptive",
    "growth",
    "reading",
]

if __name__ == "__main__":
    print(cpu_name(), tuned_cpu() or "plain PyTorch", library_versions())
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n{name}", flush=True)
        import_module(f"benchmarks.{name}").main()
