from pipeemb.optimise.exhaustive import evaluate_all

__all__ = ["evaluate_all"]
