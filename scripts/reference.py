"""Write docs/reference.md from the commands' help and the public names' signatures."""

import inspect
import re
from pathlib import Path

import click

import pipeemb as pe
from pipeemb.cli import cli

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def command_sections(command, parent=None, name="pipeemb"):
    context = click.Context(command, parent, name, show_default=True)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from command_sections(command.get_command(context, child), context, child)
        return
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [f"| `{cell(flags)}` | {cell(meaning)} |" for flags, meaning in records]
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    yield f"### `{usage}`\n\n{inspect.cleandoc(command.help)}\n"
    yield "\n".join(["| Option | Meaning |", "| --- | --- |", *rows, ""])


def name_row(name, value):
    call = ""
    if not inspect.isclass(value):
        parameters = inspect.signature(value).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        call = re.sub(r"<[^>]* at 0x\w+>", "...", str(inspect.Signature(bare)))
    summary = re.split(r"\n\s*\n", inspect.getdoc(value) or "")[0]
    return f"| `{cell(name + call)}` | {cell(summary)} |"


def python_rows(module, prefix):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            continue
        yield name_row(prefix + name, value)
        if inspect.isclass(value) and not issubclass(value, Exception):
            for member in vars(value):
                if (
                    not member.startswith("_")
                    and callable(method := getattr(value, member))
                    and method.__doc__
                ):
                    yield name_row(f"{name}.{member}", method)


def page():
    head = ["| Name | Meaning |", "| --- | --- |"]
    parts = [
        "# Reference\n\n`python scripts/reference.py` writes this page. "
        "A user's mistake raises `pe.PipeembError`;"
        "\na command prints it as one line and exits with a status other than 0.\n\n## Commands\n",
        *command_sections(cli),
        "## Python\n\nAfter `import pipeemb as pe`. `help()` on a name has the rest of its description.\n",
        "\n".join([*head, *python_rows(pe, "pe."), ""]),
        "### Figures\n",
        "\n".join([*head, *python_rows(pe.plot, "pe.plot."), ""]),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
