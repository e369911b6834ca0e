"""Save the layout that was drafted for a folder, and say how to go on."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from corpuskit.errors import UnrecognisedError, UsageError
from corpuskit.store.location import corpus_name


@contextmanager
def drafting(command: str, source: Path) -> Iterator[None]:
    """The draft goes in the working folder, and never over a file."""
    try:
        yield
    except UnrecognisedError as error:
        if error.draft is None:
            raise
        stem, data = corpus_name(source.resolve().name), error.draft.encode()
        names = (Path(f"{stem}-layout{f'-{n}' * (n > 1)}.toml") for n in count(1))
        path = next(one for one in names if not one.exists() or one.read_bytes() == data)
        try:
            path.write_bytes(data)
            said = f"Drafted one from what is there, as {path}. Read it, mend it, and run:"
        except OSError:
            said = f"\n{error.draft}\nSave that draft as {path}, mend it, and run:"
        again = shlex.join(["corpuskit", command, str(source), "--layout", str(path)])
        raise UsageError(f"{error}\n{said}\n  {again}") from None
