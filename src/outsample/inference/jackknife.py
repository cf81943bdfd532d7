"""Monte Carlo errors of figures that are functions of means over many fits."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from outsample.numerics.arrays import Floats

Sums = Mapping[str, Floats]


def total(batches: Sequence[Sums]) -> Sums:
    return {key: np.sum([batch[key] for batch in batches], axis=0) for key in batches[0]}


def jackknife(
    figures: Callable[[Sums], Sums], batches: Sequence[Sums]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the figures for the sum of all batches, and their errors by leaving out each."""
    summed = total(batches)
    with np.errstate(all="ignore"):
        whole = dict(figures(summed))
        sums, squares = ({key: np.zeros_like(whole[key]) for key in whole} for _ in range(2))
        for batch in batches:
            for key, value in figures({key: summed[key] - batch[key] for key in summed}).items():
                sums[key] += value - whole[key]
                squares[key] += np.square(value - whole[key])
        size = len(batches)
        spread = {key: np.maximum(squares[key] - sums[key] ** 2 / size, 0) for key in whole}
    return whole, {key: np.sqrt(spread[key] * (size - 1) / size) for key in whole}


def with_errors(values: Sums, errors: Sums) -> dict[str, Floats]:
    """Put each figure's error beside it, as ``<name>_se``."""
    pairs = ({key: values[key], f"{key}_se": errors[key]} for key in values)
    return {key: column for pair in pairs for key, column in pair.items()}
