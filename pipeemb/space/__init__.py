"""Search spaces, from a grammar or from a ConfigSpace."""

from pipeemb.space.base import Space
from pipeemb.space.domains import Range
from pipeemb.space.loading import export_space, load_configspace_dict, read_space, shipped_spaces

__all__ = ["Range", "Space", "export_space", "load_configspace_dict", "read_space", "shipped_spaces"]
