"""XML from anywhere, without the entities by which a small file can swell or name other files."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from corpuskit.errors import FileError

PROLOG_BYTES = 1 << 20

# Python raises the last two for an encoding that it does not know, or that expat cannot use.
_MALFORMED = (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError)


class _PastPrologError(Exception):
    pass


def refuse_entities(path: Path, data: bytes) -> None:
    """Refuse a DOCTYPE, where alone they can be declared. Other faults are left to the parser."""

    def stop(*_: object) -> None:
        raise _PastPrologError

    def doctype(*_: object) -> None:
        raise FileError(path, "its XML has a DOCTYPE, which is not read. Save the file again.")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, stop
    try:
        parser.Parse(data[:PROLOG_BYTES])
    except FileError:
        raise
    except (_PastPrologError, *_MALFORMED):
        return
    if len(data) >= PROLOG_BYTES:
        raise FileError(path, "its XML has no element in its first MiB.")


def parse_xml(path: Path, data: bytes) -> ElementTree.Element:
    """The root element."""
    refuse_entities(path, data)
    try:
        return ElementTree.fromstring(data)
    except _MALFORMED as error:
        raise FileError(path, f"its XML is damaged or cut short ({error}).") from error
