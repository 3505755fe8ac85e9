"""The `coopcut` command. Each module in `commands` gives one subcommand, named after it."""

import gc
import importlib
import pkgutil

import typer

from coopcut._shared.errors import InputError
from coopcut._shared.starting import pause_garbage_collection
from coopcut.cli import commands
from coopcut.cli.terminal import plain_output, say


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def overview() -> None:
        """Paint a few strokes and get a mask that keeps its thin parts."""

    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line, and show a user's mistake as a message with no traceback."""
    try:
        with plain_output():
            build_app()(arguments, prog_name="coopcut")
    except (InputError, OSError) as error:
        say(f"Error: {error}", err=True)
        raise SystemExit(1) from None
    except MemoryError:
        say("Error: out of memory. Crop the image or close other programs.", err=True)
        raise SystemExit(1) from None


def run() -> None:
    """Be the whole process."""
    pause_garbage_collection()
    try:
        main()
    finally:
        gc.freeze()  # Python would search them all as it exits.
