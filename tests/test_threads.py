"""BLAS gets its threads back, whatever happens while they are held."""

import pytest
from oracle import classes
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

import outsample as osm
from outsample.numerics.blas import available_threads, one_thread


def test_holders_may_let_go_in_any_order():
    with threadpool_limits(2):
        first, second = one_thread(), one_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert available_threads() == 1
        second.__exit__(None, None, None)
        assert available_threads() == 2


def test_a_failing_fit_leaves_the_threads_as_they_were():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(osm.InputError, match="tol"):
            osm.assess(LogisticRegression(tol=-1), *classes(0), cv=3)
        assert threadpool_info() == before
