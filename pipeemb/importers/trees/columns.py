"""A table's column of trees, and the columns that say how they descend from each other."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pipeemb.data.cells import cell_error, is_gap
from pipeemb.errors import PipeembError
from pipeemb.importers.log import TREE, Config, Evaluation
from pipeemb.importers.tables import names
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.importers.trees.text import is_cell, read_tree
from pipeemb.importers.values import literal
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.space.trees import anatomy

_SAMPLE = 40
_MOST_CHOICES = 12  # fewer different values than this, beside other settings, are a parameter's choices
_GENERATION = re.compile(r"gen(eration)?( (id|no|nr|num|number|index))?")
_PARENTS = re.compile(
    r"(parent|predecessor)s?( ?(ids?|idx|index|trials?))?( ?[12ab])?( id)?|mother|father"
    r"|(parents )?(parent|donor) idx"
)
_OF_THE_TREE = {"size", "length", "len", "depth", "height", "nodes", "complexity", "operators"}
_NO_PARENT = {"", "root", "none", "nan", "-1"}


def claim_trees(table: Table, layout: Layout, roles: Mapping[str, str], space: Space | None) -> None:
    """Give their roles to a column of trees, if there is one, and to those of generations and parents."""
    chosen = [name for name in table.columns if roles.get(name) == "pipeline"] or layout.having("pipeline")
    if not chosen and layout.tool == "table":
        free = [name for name in layout.free(table) if name not in roles and not _is(_PARENTS, name)]
        chosen = [name for name in free if _holds_trees(table, layout, name, space)]
    if not chosen:
        return
    layout.roles[chosen[0]], layout.all_parameters_known = "pipeline", True
    layout.give("generation", (name for name in table.columns if _is(_GENERATION, name)))
    layout.give("parents", (name for name in table.columns if _is(_PARENTS, name)))
    if "pipeline_id" in table.columns:  # our own table, whose other columns restate the trees
        layout.give("ignored", table.columns[table.columns.index("pipeline_id") :])
    elif layout.tool == "table":
        layout.give("parameter", (name for name in layout.free(table) if _is_setting(table, name)))


def _is(pattern: re.Pattern[str], column: str) -> bool:
    return bool(pattern.fullmatch(" ".join(names.words(column))))


def _is_setting(table: Table, name: str) -> bool:
    describes = _OF_THE_TREE.intersection(names.words(name)) or names.is_outcome(name) or "weights" in name
    describes = describes or names.words(name)[:1] == ("parents",)  # as gplearn's `method` of breeding
    is_chosen = names.is_setting(name) and not (describes or names.metric(name) or names.is_label(name))
    return is_chosen and table.distinct(name) > 1


def _holds_trees(table: Table, layout: Layout, name: str, space: Space | None) -> bool:
    filled = table.filled(name)
    cells = filled[:: 1 + len(filled) // _SAMPLE]
    if not any("(" in cell or "->" in cell or is_cell(cell) for cell in cells):
        return False
    if all(map(is_cell, cells)):
        return True
    trees = []
    for cell in cells:
        with suppress(PipeembError):
            trees.append(read_tree(cell))
    cut = sum("..." in cell and "(" in cell for cell in cells)
    if len(trees) + cut < 0.8 * len(cells):
        return False
    if "pipeline_id" in table.columns:
        return name == "pipeline" and "tree size" in table.columns
    is_nested = bool(cut) or any(len(anatomy(tree).components) > 1 for tree in trees)
    others = [other for other in layout.free(table) if other != name and _may_be_chosen(table, other)]
    if others or layout.having("parameter"):
        is_varied = table.distinct(name) > min(_MOST_CHOICES, 0.9 * len(table))
        return is_nested and is_varied and not all(len(list(tree.walk())) < 3 for tree in trees)
    return is_nested or any(child.name for tree in trees for child in tree.walk()) or space is not None


def _may_be_chosen(table: Table, name: str) -> bool:
    is_known = names.suggested_role(name) or names.metric(name) or names.is_time(name)
    is_known = is_known or name in table.unnamed or _is(_GENERATION, name) or _is(_PARENTS, name)
    return not (is_known or _OF_THE_TREE.intersection(names.words(name))) and table.distinct(name) > 1


def with_trees(table: Table, layout: Layout, configs: list[Config]) -> list[Config]:
    """Each row's tree, with its other parameters as the first steps."""
    if not (name := layout.first("pipeline")):
        return configs
    column = table.cells[name]
    if cut := [line for line, cell in column.items() if "..." in cell]:
        raise PipeembError(
            f"{table.where}:{cut[0]}: scikit-learn cut this pipeline short with '...' when it was saved, so "
            f"steps are lost from {len(cut):,} of the {len(column):,} rows. {SAVING}"
        )
    trees = {}
    for cell in column.unique():
        try:
            trees[cell] = read_tree(cell)
        except PipeembError as error:
            raise cell_error(table.where, column, cell, f"is no tree: {error}. Correct it.") from None
    return [{TREE: _behind(config, trees[cell])} for cell, config in zip(column, configs, strict=True)]


SAVING = (
    "Give pipeemb the live object or its frame, and save that whole with "
    "pe.read_trials(run).to_frame().to_csv(path)."
)


def _behind(config: Config, tree: Pipeline) -> Pipeline:
    settings = (Node(name, str(value)) for name, value in sorted(config.items()))
    return Pipeline((*settings, *tree.steps), tree.predictor) if config else tree


def with_descent(table: Table, layout: Layout, rows: Sequence[Evaluation]) -> list[Evaluation]:
    """The rows with their generations, and with their parents as trials' ids or as trees."""
    found = list(rows)
    if name := layout.first("generation"):
        found = [row._replace(generation=at) for row, at in zip(found, table.floats(name), strict=True)]
    for name in layout.having("parents"):
        read = {cell: _parents(cell) for cell in table.cells[name].unique()}
        cells = zip(found, table.cells[name], strict=True)
        found = [row._replace(parents=(*row.parents, *read[cell])) for row, cell in cells]
    return found


def _parents(cell: str) -> tuple[str | Pipeline, ...]:
    written: Any = () if is_gap(cell) else literal(cell)
    if isinstance(written, str):
        written = (
            [written]
            if "(" in written or "->" in written or is_cell(written)
            else re.split(r"[;,|\s]+", written)
        )
    found: list[str | Pipeline] = []
    for each in written if isinstance(written, list | tuple) else [written]:
        text = str(each).removesuffix(".0")
        if "(" in text or "->" in text or is_cell(text):
            with suppress(PipeembError):
                found.append(read_tree(str(each)))
                continue
        if text.casefold() not in _NO_PARENT:
            found.append(text)
    return tuple(found)
