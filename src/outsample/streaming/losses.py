"""The last passes: the means of the losses, and then their spread about those means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.criteria import Totals
from outsample.errors import InputError, require_memory
from outsample.inference.units import MOST_BUCKETS, Losses, Spread
from outsample.losses import SQUARED, Loss
from outsample.numerics.arrays import Floats, Indices, Sample
from outsample.routes.row_deletion import has_leverage_one
from outsample.streaming.fits import Design, Solved, add_to
from outsample.streaming.folds import Folding, by_fold
from outsample.streaming.rows import Chunk, Rows

MOST_REFITTED_ROWS = 1000
Sums = dict[str, Any]


@dataclass(frozen=True)
class Predictor:
    """All that a worker needs to predict its rows, as held out and as fitted."""

    designs: Sequence[Design]
    solved: Sequence[Sequence[Solved]]
    folding: Folding
    loss: Loss
    size: int

    def paths(self, chunk: Chunk) -> Iterator[tuple[Solved, Sample]]:
        for design, paths in zip(self.designs, self.solved, strict=True):
            sample = design.sample(chunk)
            yield from ((path, sample) for path in paths)

    def held_out(self, path: Solved, sample: Sample, folds: Indices) -> Floats:
        if not self.folding.scheme.leaves_one_out:
            predicted: Floats = np.empty((len(path.members), len(sample)))
        elif (deleted := path.whole.predict(sample)) is None:
            raise InputError(f"{path.whole.findings()[0].text} Use that, or pass cv=10.")
        else:
            predicted = deleted
        for fold, rows in by_fold(folds):
            if fold < len(path.folds):
                predicted[:, rows] = path.folds[fold].predict(sample.X[rows])
        return predicted

    def losses(self, chunk: Chunk, predicted: Floats, loss: Loss | None = None) -> Floats:
        """Return the weighted losses, which for a row of weight 0 are 0 even if undefined."""
        per_row = (loss or self.loss).per_row
        with np.errstate(all="ignore"):
            losses = np.array([per_row(chunk.y, each) for each in predicted])
            if chunk.weights is not None:
                losses = np.where(chunk.weights > 0, losses * chunk.weights, 0)
        return losses


def first_sums(predictor: Predictor, chunks: Iterable[Chunk], listed: Any) -> Sums:
    """Sum each kind of loss. Note the rows that cannot be deleted, and those of leverage 1."""
    folding, size, is_squared = predictor.folding, predictor.size, predictor.loss is SQUARED
    sums: Sums = {key: np.zeros(size) for key in ("cv", "cv_squared", "train", "fit", "loo")}
    sums |= {"unsafe": [], "leverage_one": []}
    if folding.groups is not None:
        sums["groups"] = np.zeros((size + 1, len(folding.groups)))
    for chunk, folds in folding.assign(chunks, listed):
        groups = None if folding.groups is None else folding.group_of(chunk)
        by_row = {size: chunk.w}
        for path, sample in predictor.paths(chunk):
            fit, members = path.whole.fit, path.members
            held_out = predictor.held_out(path, sample, folds)
            losses = predictor.losses(chunk, held_out)
            by_row |= dict(zip(members, losses, strict=True))
            sums["cv"][members] += losses.sum(axis=1)
            wanted = [] if is_squared else [("cv_squared", held_out, SQUARED)]
            if (squares := fit.mean_squared_residuals()) is None or not is_squared:
                fitted = fit.planes.predict(sample.X)
                wanted += [("train", fitted, predictor.loss), ("fit", fitted, SQUARED)]
            else:
                for key in ("train", "fit"):
                    sums[key][members] += squares * chunk.w.sum()
            unsafe = np.isnan(held_out.sum(axis=0)) | (folds < len(folding.singled))
            if folding.scheme.leaves_one_out or groups is not None or not path.whole.is_free:
                sums["loo"][members] = np.nan
            else:
                wanted.append(("loo", np.asarray(path.whole.predict(sample)), predictor.loss))
                unsafe = np.isnan(wanted[-1][1].sum(axis=0))
            for key, predicted, loss in wanted:
                sums[key][members] += predictor.losses(chunk, predicted, loss).sum(axis=1)
            if unsafe.any():
                rows, ones = chunk.frame.index[unsafe], has_leverage_one(fit, sample.take(unsafe))
                sums["unsafe"] += rows[: MOST_REFITTED_ROWS + 1].tolist()
                sums["leverage_one"] += [(members[m], rows[i]) for m, i in np.argwhere(ones)]
        if groups is not None:
            for member, values in by_row.items():
                np.add.at(sums["groups"][member], groups, values)
    return sums


def _second_sums(
    shared: tuple[Predictor, Floats, int, int], chunks: Iterable[Chunk], listed: Any
) -> Sums:
    """Sum powers of the rows' pulls on each mean, and on each excess over ``baseline``."""
    predictor, means, baseline, seed = shared
    size, scales = predictor.size, _scales(means)
    sums: Sums = {"powers": np.zeros((2, 2, size)), "buckets": np.zeros((size + 1, MOST_BUCKETS))}
    for chunk, folds in predictor.folding.assign(chunks, listed):
        losses, weights = np.empty((size, len(chunk))), chunk.w
        for path, sample in predictor.paths(chunk):
            losses[path.members] = predictor.losses(chunk, predictor.held_out(path, sample, folds))
        rng = np.random.default_rng([seed, chunk.frame.index[0]])
        buckets = rng.integers(MOST_BUCKETS, size=len(chunk))
        sums["buckets"][size] += np.bincount(buckets, weights, MOST_BUCKETS)
        for member, own in enumerate(losses):
            with np.errstate(all="ignore"):
                excess = own - losses[baseline]
                sums["buckets"][member] += np.bincount(buckets, excess, MOST_BUCKETS)
                for kind, (values, mean) in enumerate(
                    [(own, means[member]), (excess, means[member] - means[baseline])]
                ):
                    squares = np.square((values - mean * weights) / scales[member])
                    sums["powers"][kind, :, member] += squares.sum(), np.square(squares).sum()
    return sums


def _scales(means: Floats) -> Floats:
    return np.where(means == 0, 1, np.abs(means))


def summed(parts: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for part in parts:
        add_to(total, part.items())
    return total


def require_room_for_groups(folding: Folding, size: int) -> None:
    if folding.groups is not None:
        what = f"The losses of {len(folding.groups):,} groups"
        require_memory(50 * size * len(folding.groups), what, "Try fewer candidates.")


class StreamedLosses(Losses):
    """Keeps each group's losses. Rows are too many, so their spreads take a pass over the table."""

    def __init__(
        self, passes: tuple[Rows, Predictor, Any], sums: Sums, totals: Totals, seed: int
    ) -> None:
        self._rows, self._predictor, self._lists = passes
        self.loss, self.scheme = self._predictor.loss, self._predictor.folding.scheme
        self.totals, self.has_groups, self.n_units = totals, "groups" in sums, totals.n
        self._means, self._squared = sums["cv"] / totals.weight, sums["cv_squared"] / totals.weight
        self._seed, self._by_baseline = seed, dict[int, Sums]()
        if self.has_groups:
            groups = sums["groups"][:, sums["groups"][-1] > 0]
            self.unit_weights, self._by_group = groups[-1], groups[:-1] / groups[-1]
            self.n_units = groups.shape[1]

    def unit_losses(self, candidate: int) -> Floats:
        return np.asarray(self._by_group[candidate])

    def means(self, loss: Loss) -> Floats:
        return np.asarray(self._means if loss is self.loss else self._squared)

    def spreads(self, candidates: Sequence[int], baseline: int | None = None) -> list[Spread]:
        if self.has_groups:
            return super().spreads(candidates, baseline)
        lowest = int(np.nan_to_num(self._means, nan=np.inf).argmin())
        second, fourth = self._about(lowest if baseline is None else baseline)["powers"][
            int(baseline is not None)
        ]
        means = self._means - (0 if baseline is None else self._means[baseline])
        n, scales = self.n_units, _scales(self._means) * self.n_units / self.totals.weight
        return [Spread.of(means[c], n, second[c], fourth[c], scales[c]) for c in candidates]

    def bucketed(
        self, candidates: Sequence[int], baseline: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        if self.has_groups:
            return super().bucketed(candidates, baseline, rng)
        buckets = self._about(baseline)["buckets"]
        return buckets[list(candidates)], buckets[-1]

    def _about(self, baseline: int) -> Sums:
        if baseline not in self._by_baseline:
            shared = (self._predictor, self._means, baseline, self._seed)
            sums = summed(self._rows.each_piece(_second_sums, shared, self._lists))
            self._by_baseline[baseline] = sums
        return self._by_baseline[baseline]
