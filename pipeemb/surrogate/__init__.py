"""A model of how pipelines perform."""

from pipeemb.surrogate.model import Surrogate
from pipeemb.surrogate.portfolio import openings
from pipeemb.surrogate.profiles import Profiles

__all__ = ["Profiles", "Surrogate", "openings"]
