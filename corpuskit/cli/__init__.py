"""The ``corpuskit`` command. It parses arguments and prints; the work is done elsewhere."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import warnings

from corpuskit.cli import commands, exchange, features, measures, upkeep  # noqa: F401 (to register)
from corpuskit.cli.root import add_outer_commands, app
from corpuskit.errors import CorpuskitError
from corpuskit.parallel import RARE_COLLECTION

__all__ = ["add_outer_commands", "app", "main"]


def _spare_last_collection() -> None:
    """Not after Triton, which comes with PyTorch and prints as leaks all that was not collected."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Run the command line. A user's mistake ends in a message, not a traceback."""
    # Work is spread over processes; BLAS threads on top of that only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The collector spends a tenth of a short command on imported modules, which are never garbage.
    gc.set_threshold(RARE_COLLECTION)
    atexit.register(_spare_last_collection)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    own = {one.name or getattr(one.callback, "__name__", "") for one in app.registered_commands}
    if own.isdisjoint(sys.argv[1:2]):
        add_outer_commands()
    try:
        app(prog_name="corpuskit")
    except (CorpuskitError, OSError) as error:
        from corpuskit.cli.output import printable

        sys.exit(printable(f"Error: {error}"))
    except MemoryError as error:
        sys.exit(f"Error: there is not enough memory. {error}")
