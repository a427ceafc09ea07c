"""Vectors for pipelines. Only training loads torch, and only tree distances load numba."""

from pipeemb.embed.correlation import correlate
from pipeemb.embed.encoder import Encoder, load_encoder
from pipeemb.embed.settings import AGGREGATES, Settings
from pipeemb.embed.training import train

__all__ = ["AGGREGATES", "Encoder", "Settings", "correlate", "load_encoder", "train"]
