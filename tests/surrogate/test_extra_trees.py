"""Our extra trees beside scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from pipeemb.surrogate.extra_trees import ExtraTrees


def problem(conditional):
    """Numbers, a choice, a constant and a copy. With `conditional`, most inputs are 0 in any one row."""
    rng = np.random.default_rng(0)
    numbers, choice = rng.uniform(-0.2, 1, (900, 8)), rng.integers(4, size=900)
    if conditional:
        numbers = abs(numbers) * (np.arange(8) // 2 == choice[:, None])
    inputs = np.column_stack([numbers, choice[:, None] == np.arange(4), np.ones(900), numbers[:, 0]])
    targets = 4 * (numbers[:, 0] - 0.5) ** 2 + numbers[:, 1] * numbers[:, 2] + numbers[:, 4] + (choice == 3)
    return inputs.astype(np.float32), targets + rng.normal(0, 0.1, 900)


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize(("known", "leaf"), [(40, 1), (300, 1), (300, 5)])
def test_they_predict_and_doubt_as_scikit_learns_do(conditional, known, leaf):
    inputs, targets = problem(conditional)
    ours = ExtraTrees(inputs[:known], targets[:known], 200, leaf, 0).votes(inputs[known:])
    peer = ExtraTreesRegressor(200, min_samples_leaf=leaf, random_state=0).fit(
        inputs[:known], targets[:known]
    )
    theirs = np.array([tree.predict(inputs[known:]) for tree in peer.estimators_])
    errors = [np.std(votes.mean(axis=0) - targets[known:]) for votes in (ours, theirs)]
    assert ours.shape == theirs.shape and errors[0] == pytest.approx(errors[1], rel=0.07)
    assert np.corrcoef(ours.mean(axis=0), theirs.mean(axis=0))[0, 1] > 0.99
    assert ours.std(axis=0).mean() == pytest.approx(theirs.std(axis=0).mean(), rel=0.07)


def test_every_tree_gives_back_what_it_learnt_and_a_seed_repeats():
    inputs, targets = problem(conditional=True)
    trees = [ExtraTrees(inputs[:800], targets[:800], 40, 1, seed) for seed in (0, 0, 1)]
    assert np.allclose(trees[0].votes(inputs[:800]), targets[:800])
    first, again, other = (each.votes(inputs[800:]) for each in trees)
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_rows_that_cannot_be_told_apart_get_their_mean():
    inputs = np.ones((4, 2), np.float32)
    assert (ExtraTrees(inputs, np.arange(4.0), 3, 1, 0).votes(inputs * 2) == 1.5).all()
