"""A fixed map of a space. Placing pipelines on it needs numpy alone."""

from pipeemb.atlas.atlas import LAYOUTS, Atlas, load_atlas
from pipeemb.atlas.choosing import choose_atlas, pinned_atlas, stored_atlas
from pipeemb.atlas.geography import Axis, Island, Region
from pipeemb.atlas.layout import UmapSettings
from pipeemb.atlas.names import Part

__all__ = [
    "LAYOUTS",
    "Atlas",
    "Axis",
    "Island",
    "Part",
    "Region",
    "UmapSettings",
    "choose_atlas",
    "load_atlas",
    "pinned_atlas",
    "stored_atlas",
]
