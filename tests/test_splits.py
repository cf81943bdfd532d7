import numpy as np
import pytest
from oracle import regression
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm

X, y = regression(0, 36)
GROUPS = np.array(list("abcdefghi"))[np.random.default_rng(0).integers(0, 9, 36)]
MODELS = {"plain": Ridge(), "scaled": make_pipeline(StandardScaler(), Ridge(5))}


@pytest.mark.parametrize(
    ("splitter", "groups"),
    [
        (ms.KFold(5), None),
        (ms.LeaveOneOut(), None),
        (ms.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1), None),
        (ms.ShuffleSplit(4, test_size=5, train_size=20, random_state=1), None),
        (ms.TimeSeriesSplit(4, gap=2), None),
        (ms.PredefinedSplit(np.arange(36) % 4 - 1), None),
        (ms.GroupKFold(3), GROUPS),
        (ms.LeaveOneGroupOut(), GROUPS),
        (ms.LeavePGroupsOut(2), GROUPS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_splitters_and_their_pairs_give_pooled_refits(splitter, groups):
    pairs = list(splitter.split(X, y, groups))
    for cv in (splitter, pairs, iter(pairs)):
        table = osm.assess(MODELS, X, y, cv=cv, groups=groups).table
        for name, model in MODELS.items():
            errors = [y[b] - model.fit(X[a], y[a]).predict(X[b]) for a, b in pairs]
            assert table.loc[name, "cv_error"] == pytest.approx(
                np.mean(np.concatenate(errors) ** 2)
            )


def test_a_number_of_folds_is_scikit_learns_shuffled_kfold():
    ours, theirs = (
        osm.assess(Ridge(), X, y, cv=cv, random_state=7).predictions()["fold"]
        for cv in (5, ms.KFold(5, shuffle=True))
    )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("cv", [4, "loo", "auto", osm.holdout(0.3)])
def test_groups_stay_whole_and_blank_loo(cv):
    result = osm.assess(Ridge(), X, y, cv=cv, groups=GROUPS)
    for _, fold in result.predictions().groupby("fold"):
        assert np.isin(GROUPS, GROUPS[fold["row"]]).sum() == len(fold)
    assert result.table["loo"].isna().all()


def test_loo_is_blank_for_time_ordered_splits_only():
    assert osm.assess(Ridge(), X, y, cv=ms.TimeSeriesSplit(3)).table["loo"].isna().all()
    assert osm.assess(Ridge(), X, y, cv=ms.KFold(3)).table["loo"].notna().all()


def test_a_holdout_tests_its_share_of_the_rows():
    assert len(osm.assess(Ridge(), X, y, cv=osm.holdout(0.25)).predictions()) == 9


def test_repeats_do_not_shrink_the_standard_error():
    pairs = list(ms.KFold(4).split(X))
    once, thrice = (osm.assess(Ridge(), X, y, cv=pairs * n).table["cv_se"] for n in (1, 3))
    np.testing.assert_allclose(once, thrice)


def test_ids_and_pairs_refer_to_the_rows_as_given():
    gappy, ids = np.where(np.arange(36) == 2, np.nan, y), np.array(list("xyz") * 12)
    by_id = osm.assess(Ridge(), X, gappy, cv=ids).predictions()
    np.testing.assert_array_equal(by_id["fold"], by_id["row"] % 3)
    by_pair = osm.assess(Ridge(), X, gappy, cv=[(range(30), [30, 35])]).predictions()
    assert list(by_pair["row"]) == [30, 35]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 37}, "cv=37 cannot be made from 36 rows"),
        ({"cv": 1}, "cv=1"),
        ({"cv": 10, "groups": GROUPS}, "cv=10 cannot be made from 9 groups"),
        ({"cv": ms.KFold(50)}, "cannot split these rows"),
        ({"cv": ms.KFold(3), "groups": GROUPS}, "both sides of a split"),
        ({"cv": ms.LeaveOneOut(), "groups": GROUPS}, "both sides of a split"),
        ({"cv": np.arange(36) % 2, "groups": GROUPS}, "both sides of a split"),
        ({"cv": ms.GroupKFold(3)}, "groups"),
        ({"groups": np.ones(36)}, "only 1 group"),
        ({"cv": [0, 1]}, "cv has 2 fold ids but X has 36 rows"),
        ({"cv": np.ones(36)}, "every row in one fold"),
        ({"cv": [(range(20), range(19, 36))]}, "trains and tests on row 19"),
        ({"cv": [(range(20), [36])]}, "index 36"),
        ({"cv": [(range(20), [])]}, "no usable test rows"),
        ({"cv": 0.2}, r"holdout\(0.2\)"),
        ({"cv": "LOO"}, "Did you mean 'loo'"),
    ],
)
def test_bad_splits_are_refused(options, message):
    with pytest.raises(osm.InputError, match=message):
        osm.assess(Ridge(), X, y, **options)
