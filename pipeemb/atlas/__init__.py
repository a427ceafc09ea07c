"""A fixed map of a space. Placing pipelines on it needs numpy alone."""

from pipeemb.atlas.atlas import LAYOUTS, Atlas, load_atlas
from pipeemb.atlas.cache import atlas_for, atlas_for_runs, stored_atlas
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
    "atlas_for",
    "atlas_for_runs",
    "load_atlas",
    "stored_atlas",
]
