"""Meta-knowledge on the map."""

from matplotlib.axes import Axes

from pipeemb.atlas import Atlas
from pipeemb.errors import unknown
from pipeemb.meta import Knowledge
from pipeemb.plot.spaces import regions


def knowledge_map(
    atlas: Atlas, knowledge: Knowledge, dataset: str | None = None, by: str = "rank", ax: Axes | None = None
) -> Axes:
    """Colour each predictor's region by its "rank" or "loss", on one dataset or averaged over all.

    On one dataset, a predictor with no result stays blank. In a mean it counts as total loss.
    """
    if by not in ("rank", "loss"):
        raise unknown("colouring", by, ("rank", "loss"))
    if dataset is not None and dataset not in knowledge.datasets:
        raise unknown(f"dataset of {knowledge.name}", dataset, knowledge.datasets)
    if set(atlas.space.predictors) & set(knowledge.predictors):
        knowledge = knowledge.only(atlas.space.predictors)
    table = knowledge.ranks if by == "rank" else knowledge.filled
    label = "rank (1 is best)" if by == "rank" else knowledge.metric + " (%)" * (knowledge.unit == "percent")
    if dataset is None:
        values, label, scope = table.mean(), f"mean {label}", f"over {len(table)} datasets"
    else:
        values, scope = table.mask(knowledge.failed).reindex([dataset]).iloc[0], f"on {dataset}"
    return regions(atlas, values, label=label, title=f"How each predictor did {scope}", ax=ax)
