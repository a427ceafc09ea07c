"""A model of how pipelines perform."""

from pipeemb.meta.surrogate.model import Surrogate
from pipeemb.meta.surrogate.portfolio import openings
from pipeemb.meta.surrogate.profiles import Profiles

__all__ = ["Profiles", "Surrogate", "openings"]
