"""Gathers the commands, and turns our errors into one line and an exit status."""

import importlib
import os
import pkgutil
import sys
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer

from reviewstream.cli import commands
from reviewstream.errors import ReviewstreamError
from reviewstream.runtime import let_idle_threads_sleep


def build() -> Any:
    """The root command."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    for plugin in metadata.entry_points(group="reviewstream.commands"):  # the trainer's
        app.add_typer(plugin.load())
    root = typer.main.get_command(app)
    _read_flags_from_environment(root)
    return root


def _print_version(asked: bool) -> None:
    if asked:
        from reviewstream.model.bundle import BUILT_IN, read_manifest

        model = read_manifest(BUILT_IN).version
        typer.echo(f"reviewstream {metadata.version('reviewstream')}, with the model {model}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            allow_from_autoenv=False,
            help="Show the package's version and the built-in model's.",
        ),
    ] = False,
) -> None:
    """Sentiment and topic labels for a stream of reviews."""


def _read_flags_from_environment(command: Any) -> None:
    """Make `--db` REVIEWSTREAM_DB everywhere; Typer's own prefix would add the command's name.

    REVIEWSTREAM_DB_FILE names a file that holds the value, which is how containers get secrets.
    """
    for parameter in command.params:
        for flag in parameter.opts:
            if flag.startswith("--") and parameter.allow_from_autoenv:
                name = parameter.envvar = "REVIEWSTREAM_" + flag[2:].upper().replace("-", "_")
                # Called only when the command that is run was not given the flag.
                parameter.resolve_envvar_value = partial(_variable, name)
    for child in getattr(command, "commands", {}).values():
        _read_flags_from_environment(child)


def _variable(name: str, _context: Any) -> str | None:
    if (file := os.environ.get(f"{name}_FILE")) and not os.environ.get(name):
        try:
            os.environ[name] = Path(file).read_text(encoding="utf-8").rstrip("\r\n")
        except OSError as error:
            problem = f"cannot read {file}, which {name}_FILE names: {error.strerror}"
            raise ReviewstreamError(problem) from None
    return os.environ.get(name) or None


def main() -> None:
    let_idle_threads_sleep()
    try:
        build()(prog_name="reviewstream")
    except (ReviewstreamError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).split()))
