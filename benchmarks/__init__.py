"""`make bench`: amc-sweep beside its peers, in one run. `python -m benchmarks NAME…` runs some of them."""
