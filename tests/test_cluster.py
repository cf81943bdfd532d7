"""A Dask cluster of real worker processes, on loopback, gives the local answers."""

import os

import joblib
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from oracle import regression
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import outsample as osm
from outsample.workers import in_workers


def test_every_kind_of_work_runs_on_a_cluster(tmp_path):
    (X, y), tree = regression(0, 60), DecisionTreeRegressor(max_depth=2)
    Y = np.random.default_rng(0).normal(size=(60, 600))
    for part in range(3):
        pd.DataFrame({"x": X[part::3, 0], "y": y[part::3]}).to_parquet(tmp_path / f"{part}.parquet")
    scenario = osm.Scenario(lambda X: X[:, 0], lambda rng, n: rng.normal(size=(n, 2)), 20)
    jobs = [
        lambda: osm.assess([tree, Ridge()], X, y),
        lambda: osm.simulate(tree, scenario, n_sets=6, n_test=50),
        lambda: osm.validate([tree, Ridge()], X, y, n_boot=4),
        lambda: osm.bias_variance(tree, X, y, n_boot=10),
        lambda: osm.assess_targets(osm.grid(Ridge(), alpha=[1, 100]), X, Y, cv=3),
        lambda: osm.assess("y ~ x", tmp_path, cv=3),
    ]
    pickled = []

    class Counted:
        def __reduce__(self):
            pickled.append(self)
            return int, ()

    local = [job().table for job in jobs]
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **settings) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        places = set(in_workers(lambda _, i: os.getpid(), Counted(), zip(range(60)), 60, None))
        assert places <= set(client.run(os.getpid).values())
        assert len(pickled) <= 3  # sent once, though Dask also pickles it to name it
        for job, expected in zip(jobs, local, strict=True):
            before = len(cluster.scheduler.transition_log)
            pd.testing.assert_frame_equal(
                *(
                    each.drop(columns="seconds", errors="ignore")
                    for each in (job().table, expected)
                ),
                rtol=1e-12,
            )
            assert len(cluster.scheduler.transition_log) > before
