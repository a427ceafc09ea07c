"""What a table's values are. Ranking accuracies as errors would keep the worst predictors."""

import re

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.tables import names
from pipeemb.knowledge.regret import challenge
from pipeemb.knowledge.table import Knowledge

# Scores that rise to 1, each with the metric that is 1 minus the score.
SCORES = {
    "accuracy": "error",
    "balanced_accuracy": "balanced_error",
    "auc": "roc_auc",
    **{name: name for name in ("roc_auc", "average_precision")},
}
_TRIVIAL = re.compile(r"majority.*|zero_?r|dummy.*|constant|baseline", re.IGNORECASE)
_ENOUGH_TO_SKEW = 6


def is_score(name: str) -> bool:
    """Whether higher is better. Under the names `f1` and `r2`, pipeemb's own tables hold losses."""
    read = names.metric(name)
    return bool(read and read.maximised) and name not in ("f1", "r2")


def require_losses(knowledge: Knowledge) -> Knowledge:
    """Refuse a table that does not say what it holds, if anything suggests that higher is better."""
    if sign := _sign_of_scores(knowledge):
        raise PipeembError(
            f"{knowledge.name}: the values look like accuracies, as {sign}, and lower is taken as better. "
            "Say which they are with --metric accuracy or --metric error (in Python, metric=)."
        )
    return knowledge


def _sign_of_scores(knowledge: Knowledge) -> str | None:
    if re.search(r"accura|(?<![a-z])(acc|auc|scores?)(?![a-z])", knowledge.name.casefold()):
        return "the file's name says"
    if knowledge.unit == "raw":
        return None
    losses = knowledge.losses.mask(knowledge.failed)
    if losses.median(axis=1).median() > knowledge.total_loss / 2:
        return "most are over one half"
    places: pd.Series = losses.rank(axis=1, pct=True).mean()
    for name in filter(_TRIVIAL.fullmatch, knowledge.predictors):
        if len(places) > 2 and places[name] < 0.4:
            return f"{name} has lower ones than most predictors"
    # Many predictors come near the best, and a few are far worse.
    if min(losses.shape) >= _ENOUGH_TO_SKEW and (challenge(knowledge) > 0.5).mean() > 0.8:
        return "they crowd towards the highest"
    return None
