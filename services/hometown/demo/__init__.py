"""Throw-away servers and a service on loopback, for the demo, the tests and the benchmarks."""
