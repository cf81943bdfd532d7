"""``outsample targets``: from a file of arrays to one call of `assess_targets`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.cli.catalogue import own_models, read_models
from outsample.cli.output import Output
from outsample.cli.roles import SCHEME, read_scheme
from outsample.errors import InputError
from outsample.files.arrays import opened_arrays
from outsample.files.columns import find_column
from outsample.files.tables import explained
from outsample.targets.assess import assess_targets
from outsample.targets.result import require_format


def run_targets(
    file: Path,
    names: dict[str, str | None],
    models: Sequence[str],
    saving: tuple[Path | None, bool],
    output: Output,
    **options: Any,
) -> None:
    """``names`` gives the variable that each option names; "cv" may be a scheme instead."""
    out, coefficients = saving
    if out is not None:
        require_format(out, coefficients)
    elif coefficients:
        raise InputError("--coefficients needs a file to go to. Add --out OUT.mat.")
    scheme = str(names["cv"])
    wanted = {k: v for k, v in names.items() if v and (k != "cv" or not SCHEME.fullmatch(v))}
    with explained(file):
        context, variables = opened_arrays(file)
    with context:
        arrays = {
            k: variables[find_column(f"--{k}", name, variables)] for k, name in wanted.items()
        }
        with explained(file):
            X = np.asarray(arrays["x"][:])
            vectors = {
                k: np.ravel(arrays[k][:]) for k in ("groups", "weights", "cv") if k in arrays
            }
            repeats = arrays.get("repeats")
            repeats = repeats if repeats is None or repeats.ndim == 3 else np.ravel(repeats[:])
        X = X.T if X.ndim == 2 and len(X) == 1 else X
        result = assess_targets(
            read_models(models, own_models(models), pd.DataFrame(X[:1]), "numbers"),
            X,
            arrays["y"],
            cv=vectors["cv"] if "cv" in vectors else read_scheme(scheme),
            groups=vectors.get("groups"),
            sample_weight=vectors.get("weights"),
            repeats=repeats,
            **options,
        )
        if out is not None:
            result.save(out, coefficients=coefficients)
    output.show(result, result.table)
