from pipeemb.analysis.landscape.losses import ranks

__all__ = ["ranks"]
