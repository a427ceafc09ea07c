"""A warning where a low error rate takes no skill."""

import numpy as np

from pipeemb.data.dataset import Dataset
from pipeemb.progress import note

_DOMINANT = 0.8  # of the training rows


def note_imbalance(data: Dataset, metric: str, test_share: float, seed: int) -> None:
    """Give the losses to beat, on the rows that a search with these settings uses."""
    if metric != "error":
        return
    train, test = data.split(test_share, seed)
    labels, counts = np.unique(train.y, return_counts=True)
    if counts.max() < _DOMINANT * len(train.y):
        return
    commonest = labels.tolist()[counts.argmax()]
    on_train, on_test = (np.mean(part.y != commonest) for part in (train, test))
    note(
        f"{data.name}: always answering {commonest!r} has an error rate of {on_train:.4f} on the training "
        f"rows and {on_test:.4f} on the test rows. If the rarer classes matter, choose balanced_error or "
        "roc_auc with --metric (metric=)."
    )
