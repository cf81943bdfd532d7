"""Loops that numba compiles once and caches on disk. Each loads, with numba, on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["lasso", "local", "neighbours", "spline", "subsets"]
)
