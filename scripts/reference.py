"""Write docs/reference.md from the commands' help and the public names' signatures."""

import inspect
import re
from collections import Counter
from functools import cached_property
from pathlib import Path
from types import FunctionType

import click

import pipeemb as pe
from pipeemb.cli import cli

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
SHARED_BY = 2
# The public members of the classes of `pe`. Whatever the page lists must keep working in later releases.
PUBLIC = {
    "Pipeline": "steps predictor id parse text structure walk settings tree tokens",
    "Space": "name predictors meta_predictors roles predictor_parameter size parameters params "
    "to_config from_config configspace_dict with_structure key default predictor_sizes "
    "to_dict from_dict configspace suggest to_bnf with_columns adopt parse sample neighbours "
    "mutate resample narrow widen restrict shallow",
    "Encoder": "space settings history tags cost aggregate dimensions held_out embed save",
    "Atlas": "space quality references positions island made_with regions islands encoder fit layout "
    "parts predictors small_print place locate embed covering save",
    "Dataset": "X y name test groups times splitting rows fingerprint signature take subsample split",
    "Knowledge": "metric unit base signatures name space measurements datasets predictors metrics "
    "in_metric pipelines rows evaluations losses total_loss failed ranks counts seconds "
    "landmarks single_component only without save",
    "Culling": "strategy predictors ranking reason measure scores left_out nearest seconds space "
    "base_learners changes evidence first widened surrogate table save",
    "Trials": "space runs frame incumbents pipeline select results by_pipeline best to_frame "
    "tasks front curves",
    "Comparison": "trials summary verdict explorer journeys figure save",
    "Surrogate": "space losses left_out rows seed fit updated predict forecast skill has_skill",
    "Sampler": "",
    "Explorer": "atlas trials html surrogate summary advice ranking benchmark save",
    "Benchmark": "trials runs ranking curves results standings importance importance_by_task lines",
    "Advice": "space widened first changes verdict lines files",
}


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def table(heading, rows):
    lines = [f"| `{cell(name)}` | {cell(meaning)} |" for name, meaning in rows]
    return "\n".join([f"| {heading} | Meaning |", "| --- | --- |", *lines, ""])


def commands(command, parent=None, name="pipeemb"):
    """The usage, help and options of each command."""
    context = click.Context(command, parent, name, show_default=True)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), context, child)
        return
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    records = list(filter(None, (option.get_help_record(context) for option in options)))
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    yield usage, inspect.cleandoc(command.help), records


def flag(record):
    return record[0].split()[0]


def command_sections():
    found = list(commands(cli))
    shared = {}
    counts = Counter(record for *_, records in found for record in records)
    for record, count in counts.items():
        # A flag that has several meanings shares only its commonest.
        if count >= max(SHARED_BY, counts[shared.get(flag(record))] + 1):
            shared[flag(record)] = record
    for usage, description, records in found:
        yield f"### `{usage}`\n\n{description}\n"
        if own := [record for record in records if record not in shared.values()]:
            yield table("Option", own)
        if flags := [f"`{flag(record)}`" for record in records if record not in own]:
            yield f"[Shared options](#shared-options): {', '.join(flags)}.\n"
    yield "## Shared options\n\nEach command above names those of these that it takes.\n"
    yield table("Option", shared.values())


def summary(value):
    return re.split(r"\n\s*\n", inspect.getdoc(value) or "")[0]


def call(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(r"<[^>]* at 0x\w+>", "...", str(inspect.Signature(bare)))


def class_rows(prefix, kind):
    members = {
        name: inspect.getattr_static(kind, name, None) for name in PUBLIC.get(kind.__name__, "").split()
    }
    described = {
        name: getattr(kind, name)
        for name, member in members.items()
        if isinstance(member, property | cached_property | staticmethod | classmethod | FunctionType)
        and member.__doc__
    }
    plain = ", ".join(f"`{name}`" for name in members if name not in described)
    yield prefix + kind.__name__, summary(kind) + (f" Attributes: {plain}." if plain else "")
    for name, value in described.items():
        yield f"{kind.__name__}.{name}{call(value) if callable(value) else ''}", summary(value)


def python_rows(module, prefix):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isclass(value):
            yield from class_rows(prefix, value)
        elif not inspect.ismodule(value):
            yield prefix + name + call(value), summary(value)


def page():
    parts = [
        "# Reference\n\n`python scripts/reference.py` writes this page. "
        "A user's mistake raises `pe.PipeembError`;"
        "\na command prints it as one line and exits with a status other than 0.\n\n## Commands\n",
        *command_sections(),
        "## Python\n\nAfter `import pipeemb as pe`. `help()` on a name has the rest of its description.\n",
        table("Name", python_rows(pe, "pe.")),
        "### Figures\n",
        table("Name", python_rows(pe.plot, "pe.plot.")),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
