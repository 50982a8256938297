"""Each feature beside its peer, measured in one run: `python -m benchmarks`."""
