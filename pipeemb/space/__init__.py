"""Search spaces, from a grammar or from a ConfigSpace."""

from pipeemb.space.base import Space
from pipeemb.space.loading import load_configspace_dict, load_space, shipped_spaces

__all__ = ["Space", "load_configspace_dict", "load_space", "shipped_spaces"]
