import ConfigSpace as CS
import pytest


@pytest.fixture(scope="session")
def cash():
    """Makes a ConfigSpace with every kind of condition and forbidden clause."""
    return _cash


def _cash(*extra):
    space = CS.ConfigurationSpace(seed=0)
    model = CS.Categorical("model", ["svc", "tree", "knn"])
    scale, kernel = CS.Categorical("scale", [True, False]), CS.Categorical("kernel", ["rbf", "poly"])
    degree, depth = CS.Integer("degree", (2, 5)), CS.OrdinalHyperparameter("depth", [1, 4, 16])
    leaf, weights = CS.Integer("leaf", (1, 6)), CS.Categorical("weights", [None, "distance"])
    space.add(model, scale, kernel, degree, depth, leaf, weights, *extra)
    space.add(
        CS.EqualsCondition(kernel, model, "svc"),
        CS.AndConjunction(
            CS.EqualsCondition(degree, kernel, "poly"), CS.EqualsCondition(degree, scale, True)
        ),
        CS.EqualsCondition(depth, model, "tree"),
        CS.OrConjunction(CS.GreaterThanCondition(leaf, depth, 1), CS.LessThanCondition(leaf, degree, 4)),
        CS.InCondition(weights, model, ["knn", "tree"]),
        CS.ForbiddenAndConjunction(
            CS.ForbiddenEqualsClause(model, "knn"), CS.ForbiddenEqualsClause(scale, False)
        ),
        CS.ForbiddenAndConjunction(CS.ForbiddenEqualsClause(scale, True), CS.ForbiddenInClause(depth, [16])),
        CS.ForbiddenEqualsRelation(leaf, degree),
    )
    return space
