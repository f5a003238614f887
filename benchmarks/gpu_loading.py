"""Time new processes that load a model on GpuAcc, on an NVIDIA card.

usage: python benchmarks/gpu_loading.py MODEL... [--batches 1 64]
Each model starts from an empty cache of the driver's, in a temporary folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

LOADING = """
import sys, time
start = time.perf_counter()
import armnn_py
armnn_py.load(sys.argv[1], ["GpuAcc"], batch=int(sys.argv[2]))
print(time.perf_counter() - start)
"""


def seconds_to_load(model: Path, batch: int) -> list[float]:
    """The first time, and again."""
    command = [sys.executable, "-P", "-c", LOADING, str(model), str(batch)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"CUDA_CACHE_PATH": cache}
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 64])
    options = parser.parse_args()
    table = Table("model", "batch", "first", "again", title="Seconds to import and load")
    for model in options.models:
        for batch in options.batches:
            table.add_row(model.stem, str(batch), *(f"{each:.2f}" for each in seconds_to_load(model, batch)))
    Console(width=130, markup=False).print(table)


if __name__ == "__main__":
    main()
