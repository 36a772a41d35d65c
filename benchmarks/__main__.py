"""Runs every benchmark, one at a time. Allow three hours on two cores."""

import argparse
import subprocess
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, help="the folder that holds the data sets")
data = parser.parse_args().data

RUNS = [
    ["service"],
    ["memory", "full-period"],
    ["accuracy", data],
    ["real_data", data],
    ["events", data],
    ["incidents", data],
    ["counts", data],
    ["latency"],
    ["scaling"],
    ["batch", data],
    ["fit_graph", "--scale", "0.1"],
    ["fit_graph"],
    ["faults"],
    ["memory", "redis"],
    ["memory", "long-run"],
]
failures = 0
for name, *arguments in RUNS:
    print(f"\n== {name} {' '.join(arguments)}", flush=True)
    failures += bool(subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments]))
sys.exit(failures)
