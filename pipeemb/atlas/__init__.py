"""A fixed map of a space. Placing pipelines on it needs numpy alone."""

from pipeemb.atlas.atlas import Atlas, load_atlas
from pipeemb.atlas.cache import atlas_for
from pipeemb.atlas.islands import SHORE
from pipeemb.atlas.layout import UmapSettings

__all__ = ["SHORE", "Atlas", "UmapSettings", "atlas_for", "load_atlas"]
