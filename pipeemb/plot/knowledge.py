"""Meta-knowledge on the map."""

from matplotlib.axes import Axes

from pipeemb.analysis.regions import survey
from pipeemb.analysis.terrain import Terrain, terrain
from pipeemb.atlas import Atlas
from pipeemb.errors import unknown
from pipeemb.knowledge import Knowledge
from pipeemb.plot.basemap import draw_land, finish, map_axes
from pipeemb.plot.scale import beside
from pipeemb.plot.shading import terrain_bar, terrain_key
from pipeemb.plot.spaces import regions
from pipeemb.surrogate import Surrogate
from pipeemb.surrogate.store import can_learn


def knowledge_map(
    atlas: Atlas, knowledge: Knowledge, dataset: str | None = None, by: str = "rank", ax: Axes | None = None
) -> Axes:
    """Colour each predictor's region by its "rank" or "loss", on one dataset or averaged over all.

    On one dataset, a predictor with no result stays blank. In a mean it counts as total loss. On a behaviour
    map, knowledge of whole pipelines is drawn as the terrain that it predicts.
    """
    if by not in ("rank", "loss"):
        raise unknown("colouring", by, ("rank", "loss"))
    if dataset is not None and dataset not in knowledge.datasets:
        raise unknown(f"dataset of {knowledge.name}", dataset, knowledge.datasets)
    as_terrain = atlas.layout == "behaviour" and by == "rank" and can_learn(knowledge)
    if as_terrain and (ground := _expected(atlas, knowledge, dataset)):
        land = survey(atlas)
        ax = map_axes(ax, land)
        draw_land(ax, land, ground)
        terrain_bar(beside(ax), ground, "vertical")
        title = f"What the knowledge expects of {atlas.space.name} on {dataset or 'a new dataset'}"
        return finish(ax, atlas, title, terrain_key(ground))
    knowledge = knowledge.without(knowledge.hurried) if dataset is None else knowledge
    if set(atlas.space.predictors) & set(knowledge.predictors):
        knowledge = knowledge.only(atlas.space.predictors)
    knowledge = knowledge.relative() if dataset is None else knowledge
    table = knowledge.ranks if by == "rank" else knowledge.filled
    label = (
        "rank (1 is best)"
        if by == "rank"
        else knowledge.metric + (" (%)" if knowledge.unit == "percent" else "")
    )
    if dataset is None:
        values, label, scope = table.mean(), f"mean {label}", f"over {len(table)} datasets"
    else:
        values, scope = table.mask(knowledge.failed).reindex([dataset]).iloc[0], f"on {dataset}"
    return regions(atlas, values, label=label, title=f"How each predictor did {scope}", ax=ax)


def _expected(atlas: Atlas, knowledge: Knowledge, dataset: str | None) -> Terrain | None:
    surrogate = Surrogate.fit(atlas.space, knowledge)
    if dataset is not None:  # its own results tell how it departs from the others
        rows = knowledge.measurements[knowledge.measurements["dataset"] == dataset]
        pipelines = (knowledge.pipelines[text] for text in rows["pipeline"])
        surrogate = surrogate.updated(dict(zip(pipelines, rows[knowledge.metric], strict=True)))
    return terrain(atlas, surrogate)
