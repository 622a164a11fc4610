# The night of scripts/benchmark_nightly.py.
- ["suite=ours,lab"]
