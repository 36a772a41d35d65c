"""Generated users, ties and posts with known homes, for the demo, tests and benchmarks."""
