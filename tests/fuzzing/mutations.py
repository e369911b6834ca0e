"""Ways to damage a file: those that know its structure, and those that know only bytes."""

import random
import re
import struct
import zlib
from functools import cache

from fuzzing.samples import samples, unzipped, zipped

NUMBERS = [
    *("0", "-1", "-0", "1", "2", "255", "257", "65536", "99999", "2147483648", "4294967295", "1.5"),
    *("nan", "inf", "-inf", "1e308", "-1e308", "1e+999", "1e-320", "1e39", "1e-9", "0x10", "1,5"),
    *("", "9" * 20, "9" * 400, "9" * 5000, "٣", "²", "１２"),
]
WORDS = [
    *('"', "'", '""', "[", "]", "{", "}", "(", ")", "<", "&", "&x;", "\\", "/", "..", "*", "#"),
    *("\0", "\t", "\r", "\n", ";", ",", "\x85", "\u2028", "\ufeff", "İ", "ß", "😀", "=1+1", "true"),
    *("{id}", "{1}", "{_x}", "{a²}", "{speaker}", "{top}", "id", "duration", "start", "drift"),
    *("time", "rate", "sitting", "utterance", "[]", "{}", '["a", 1]', "1979-05-27"),
    *("(.*)*x", "(\\w|\\w\\w|_)+!", "(?i)", "(?P<a>.)", ")(", "\\1", "[[a]", "(a{9999}){9999}"),
]
KEYS = ["start_time", "drift", "channel_names", "rate", "corpuskit.prepared", "NumChannels", ""]
RUNS = [*' \t\n\r0,;"[(.-/*a', "a.", "{a}*", "<a>", "0 ", "1:", "é"]
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252"]
INTEGERS = [0, 1, 2, 3, 5, 7, 8, 14, 15, 255, 1000, 2**16 - 1, 2**20, 2**24, 2**28, 2**31 - 1]
INTEGERS += [2**31, 2**32 - 1]
FLOATS = [float("nan"), float("inf"), float("-inf"), 3e38, -3e38, 1e-44, 0.0, -1.0, 1e5]


def _replaced(rng, data, pattern, choices):
    """One match, or now and then every copy of it."""
    if not (places := list(re.finditer(pattern, data[:20_000]))):
        return data
    found, new = rng.choice(places), rng.choice(choices)
    new = new.encode() if isinstance(new, str) else new
    if rng.random() < 0.15 and len(new) < 500:
        return data.replace(found[0], new)
    return data[: found.start()] + new + data[found.end() :]


def number(rng, data):
    return _replaced(rng, data, rb"-?\d+(?:\.\d+)?", NUMBERS)


def word(rng, data):
    own = re.findall(rb"[A-Za-z_]\w*", data[:20_000]) or WORDS
    return _replaced(rng, data, rb"[A-Za-z_]\w*|[^\w\s]", rng.choice([WORDS, own, [""]]))


def value(rng, data):
    """What is between quotes."""
    return _replaced(rng, data, rb"""(?<=["'])[^"'\n= ]+(?=["'])""", rng.choice([WORDS, NUMBERS]))


def header_key(rng, data):
    """A key that the reader uses itself. The length stays, so that offsets hold."""
    line = f"\n{rng.choice(KEYS)}{rng.choice('= ')}{rng.choice(NUMBERS[:-6] + WORDS)}\n".encode()
    if (at := data.find(bytes(len(line) + 1))) >= 0:
        return data[:at] + line + data[at + len(line) :]
    return _replaced(rng, data, rb"\n", [line])


def lines(rng, data):
    rows = data.splitlines(keepends=True) or [b""]
    at, other = rng.randrange(len(rows)), rng.randrange(len(rows))
    match rng.randrange(4):
        case 0:
            del rows[at : at + rng.choice([1, 1, 3, 1000])]
        case 1:
            rows.insert(other, rows[at] * rng.choice([1, 1, 2, 20_000 // (len(rows[at]) + 1)]))
        case 2:
            rows[at], rows[other] = rows[other], rows[at]
        case _:
            rows[at] = rows[at].rstrip()
    return b"".join(rows)


def long_run(rng, data):
    """Long enough to stall an expression that is quadratic."""
    at = rng.randint(0, len(data))
    return data[:at] + rng.choice(RUNS).encode() * rng.choice([300, 40_000]) + data[at:]


def encoded(rng, data):
    text = data.decode(errors="replace").replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(ENCODINGS), "replace")


def truncated(rng, data):
    at = rng.randint(0, len(data) if rng.random() < 0.6 else min(len(data), 200))
    return data[:at] + bytes(len(data) - at) * (rng.random() < 0.2)


def _written(rng, data, new, step):
    at = rng.randint(0, min(len(data), rng.choice([64, 400, len(data)]))) // step * step
    return data[:at] + new + data[at + len(new) :]


def integer(rng, data):
    packed = struct.pack(rng.choice(["<I", "<I", ">I"]), rng.choice(INTEGERS))
    return _written(rng, data, *rng.choice([(packed, 4), (packed, 4), (packed[:2], 2)]))


def small_integer(rng, data):
    """One that looks like a size, a count or a type."""
    new = [struct.pack("<I", one) for one in INTEGERS]
    return _replaced(rng, data, rb"(?s)[^\0].\0\0", new)


def floats(rng, data):
    packed = struct.pack(rng.choice(["<f", "<f", "<d"]), rng.choice(FLOATS))
    return _written(rng, data, packed * rng.choice([1, 1, 7, 60]), rng.choice([4, 8]))


def any_bytes(rng, data):
    if rng.random() < 0.7:
        return _written(rng, data, rng.randbytes(rng.choice([1, 1, 2, 8])), 1)
    start, stop = rng.randint(0, len(data)), rng.randint(0, len(data))
    return data[:start] + data[stop:]  # Drops a stretch, or repeats one.


TEXT = [number] * 5 + [word, word, value, value, lines, lines, lines, long_run, long_run]
TEXT += [header_key, encoded, truncated, any_bytes]
BINARY = [integer, integer, small_integer, small_integer, floats, floats, truncated, any_bytes]


def _mutated(rng, data):
    ways = BINARY if b"\0" in data else TEXT
    if data.startswith((b"AG50x", b"EST_File", b"NIST")):
        ways = [*BINARY, *TEXT, header_key]
    for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
        data = rng.choice(ways)(rng, data)
    return data


@cache
def _members(data):
    return unzipped(data)


def mutant(kind, number):
    """The same bytes for the same arguments. Packed data is mostly damaged inside its packing."""
    rng = random.Random(f"{kind} {number}")
    data = rng.choice(samples()[kind][1])
    if data.startswith(b"PK") and rng.random() < 0.85:
        members = _members(data)
        name = rng.choice([*members, *["xl/worksheets/sheet1.xml"] * 9])
        return zipped(members | {name: _mutated(rng, members[name])})
    if data.startswith(b"MATLAB") and rng.random() < 0.9:
        if data[128] != 15:
            return data[:128] + _mutated(rng, data[128:])
        packed = zlib.compress(_mutated(rng, zlib.decompress(data[136:])))
        return data[:132] + struct.pack("<I", len(packed)) + packed
    return _mutated(rng, data)
