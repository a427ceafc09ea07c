"""Tables with a row for each trial: tools' exports, and those that people make themselves."""

from pipeemb.importers.tables.reading import read_table
from pipeemb.importers.tables.table import Table

__all__ = ["Table", "read_table"]
