"""The `carleman` command.

Each public module here is a subcommand: the first line of its docstring is its help, and it has
`configure(parser)` and `run(arguments) -> exit code`. It imports what is slow inside `run`, so
that `--help` answers at once.
"""

import argparse
import atexit
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from harness.sweep.errors import SweepError, nearest
from harness.sweep.redaction import redact


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, redact(f"{self.prog}: {message} (see {self.prog} --help)\n"))


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        # Modules and cells last, so frequent collections would find nothing, and add a fifth.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    return exit_code_of(lambda: _dispatch(sys.argv[1:] if argv is None else [*argv]))


def exit_code_of(command: Callable[[], int]) -> int:
    """Run a command, and turn what it raises into one line and an exit code."""
    try:
        return command()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, SweepError) as error:
        if os.environ.get("CARLEMAN_TRACEBACK"):
            raise
        print(redact(f"carleman: {error}"), file=sys.stderr)
        return 1 if isinstance(error, SweepError) else 2


def _dispatch(words: list[str]) -> int:
    parser = _Parser(
        prog="carleman",
        description="Benchmarks of polynomial approximation and learning under any measure.",
        epilog="Try: carleman sweep measure=gaussian,laplace function=relu,cos degree=32",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", title="commands")
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]
    name = words[0] if words else "--help"
    for each in [name] if name in names else names:
        module = importlib.import_module(f"{__name__}.{each}")
        summary, _, rest = (module.__doc__ or "").partition("\n")
        command = commands.add_parser(
            each,
            help=summary,
            description=summary,
            epilog=rest.strip(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        if each == name:  # intermixed, so that flags may stand between overrides
            return module.run(command.parse_intermixed_args(words[1:]))
    if not name.startswith("-"):
        parser.error(f"unknown command '{name}'. {nearest(name, names)}")
    if not parser.parse_args(words or ["--help"]).version:
        parser.error("name a command")
    from harness.sweep.provenance import DISTRIBUTION, versions

    print("carleman", versions().get(DISTRIBUTION, "unknown"))
    return 0
