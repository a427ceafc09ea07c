"""The landscape under the map: what the losses of evaluated pipelines say about their space."""

from pipeemb.analysis.landscape.report import Landscape, landscape

__all__ = ["Landscape", "landscape"]
