"""Write docs/reference.md from the commands' help and the public names' signatures."""

import inspect
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

import click

import pipeemb as pe
from pipeemb.cli import cli

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
SHARED_BY = 2
# These serve our other packages. Whatever the page lists must keep working in later releases.
UNLISTED = {
    "Advice": {"FILES", "files", "lines"},
    "Atlas": {"kind", "named", "profiles"},
    "Comparison": {"draw"},
    "Dataset": {"require_trainable"},
    "Explorer": {"traces"},
    "Knowledge": {"by_predictor", "covers", "parsed", "stated"},
    "Trials": {"finals", "pooled", "ranks", "trial_numbers"},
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
    def listed(name):
        return not name.startswith("_") and name not in UNLISTED.get(kind.__name__, ())

    members = {name: value for name, value in vars(kind).items() if listed(name)}
    properties = {name for name, value in members.items() if isinstance(value, property | cached_property)}
    fields = list(filter(listed, inspect.get_annotations(kind)))
    plain = [*fields, *(name for name in members if name in properties and not members[name].__doc__)]
    has = f" Attributes: {', '.join(f'`{name}`' for name in dict.fromkeys(plain))}." if plain else ""
    yield prefix + kind.__name__, summary(kind) + has
    for name in members:
        value = getattr(kind, name)
        if name in properties and value.__doc__:
            yield f"{kind.__name__}.{name}", summary(value)
        elif inspect.isroutine(value) and name not in properties and value.__doc__:
            yield f"{kind.__name__}.{name}{call(value)}", summary(value)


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
