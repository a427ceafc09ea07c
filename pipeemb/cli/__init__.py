"""The `pipeemb` command."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from pipeemb.cli import commands
from pipeemb.errors import PipeembError

_JOBS = {
    "Start here": ("compare", "explore"),
    "Search": ("search", "study", "evaluate"),
    "Make a space smaller": ("cull", "space"),
    "Analyse and draw": ("plot", "landscape", "analyse"),
    "Make a map": ("map", "train", "correlate"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _JOBS.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for job, names in _JOBS.items():
            with formatter.section(job):
                found = {name.ljust(width): self.get_command(ctx, name) for name in names}
                formatter.write_dl(
                    [(name, each.get_short_help_str(200)) for name, each in found.items() if each]
                )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="pipeemb")
def cli() -> None:
    """Draw a fixed map of an AutoML search space, and where the optimiser went on it."""


def main(arguments: list[str] | None = None) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only vie with our processes
    atexit.register(gc.freeze)  # a last search for garbage would only put off the end
    try:
        cli.main(arguments, prog_name="pipeemb", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except PipeembError as error:
        _fail(str(error), 1)
    except click.Abort:
        _fail("Interrupted.", 130)


def _fail(message: str, status: int) -> None:
    click.echo("pipeemb: " + " ".join(line.strip() for line in message.splitlines()), err=True)
    sys.exit(status)
