"""Measure the largest jobs' time and peak memory: ``python benchmarks/memory.py [JOB ...]``.

Each runs in a process of its own. The Parquet table takes 4 GB in the temporary folder.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetWriter
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm

ALPHAS = np.logspace(0, 6, 20)


def write_table(path):
    rng, names = np.random.default_rng(0), [*(f"x{j}" for j in range(19)), "y"]
    with ParquetWriter(path, pa.schema([(name, pa.float64()) for name in names])) as writer:
        for _ in range(25):
            columns = rng.normal(size=(20, 1_000_000))
            columns[-1] += columns[:5].sum(axis=0)
            writer.write_table(pa.table(list(columns), names))


def parquet_loo(path):
    return 0, lambda: osm.assess(osm.grid(Ridge(), alpha=ALPHAS), path, "y", cv="loo")


def parquet_folds(path):
    models = osm.grid(make_pipeline(StandardScaler(), Ridge()), alpha=ALPHAS)
    return 0, lambda: osm.assess(models, path, "y", cv=10)


def targets(_):
    rng, models = np.random.default_rng(0), osm.grid(Ridge(), alpha=ALPHAS)
    X, Y = rng.normal(size=(3000, 500)), rng.standard_normal((3000, 100_000), np.float32)
    return X.nbytes + Y.nbytes, lambda: osm.assess_targets(
        models, X, Y, groups=np.arange(3000) // 500
    )


def measure(job, path):
    held, run = job(path)
    start = time.perf_counter()
    str(run())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return f"| {job.__name__} | {time.perf_counter() - start:.0f} | {(peak - held) / 1e6:,.0f} |"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    jobs = [
        j
        for j in (parquet_loo, parquet_folds, targets)
        if j.__name__ in (sys.argv[1:] or [j.__name__])
    ]
    print("| Job | Seconds | Peak MB beyond the data |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        if jobs != [targets]:
            in_new_process(write_table, path)
        for job in jobs:
            print(in_new_process(measure, job, path), flush=True)
