"""Datasets and tables, read as people really save them."""

from pipeemb.data.dataset import Dataset
from pipeemb.data.reading import read_dataset
from pipeemb.data.sources import BUNDLED
from pipeemb.data.table import read_table

__all__ = ["BUNDLED", "Dataset", "read_dataset", "read_table"]
