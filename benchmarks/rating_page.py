"""Fifty raters at once on loopback. Usage: rating_page.py CORPUS WORK [SECONDS]

The server is `corpuskit rate`, in a process of its own, and is killed at the end of each run. The
raters are SIMULATED: each fetches every clip and sends random answers over a connection of its own.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from corpuskit_annotation import study_answers

RATERS = 50
PAD = ["pleasure", "arousal", "dominance"]
PACES = {
    "listening": "each listens to the clip, and takes 0.5 to 2 s more",
    "together": "all send their answers at the same instant, again and again",
    "flat out": "nobody listens or waits",
}


class Connection:
    """Bare HTTP/1.1: a client library would cost more than the server, and be timed with it."""

    async def open(self, link: str) -> "Connection":
        parts = urlsplit(link)
        self.head = f"Host: {parts.netloc}\r\nAuthorization: Bearer {parts.fragment}\r\n"
        self.reader, self.writer = await asyncio.open_connection(
            parts.hostname, parts.port, limit=1 << 22
        )
        return self

    async def ask(self, path: str, body: Any = None) -> tuple[dict[str, str], bytes]:
        method, text = ("POST", json.dumps(body)) if body else ("GET", "")
        head = f"{method} /api/{path} HTTP/1.1\r\n{self.head}Content-Length: {len(text)}"
        self.writer.write(f"{head}\r\n\r\n{text}".encode())
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().splitlines()
        if " 200 " not in status:
            raise RuntimeError(f"{path}: {status}")
        headers = dict(line.split(": ", 1) for line in lines)
        return headers, await self.reader.readexactly(int(headers["content-length"]))


async def crowd(links: list[str], pace: str, seconds: float) -> tuple[list[Any], list[float]]:
    """Each confirmed answer, and for each the seconds until its confirmation."""
    confirmed, waits = [], []
    gate, end = asyncio.Barrier(RATERS), time.perf_counter() + seconds

    async def rater(name: str, link: str) -> None:
        connection, draw = await Connection().open(link), random.Random(name)
        state = json.loads((await connection.ask("state"))[1])
        while state["trial"] and time.perf_counter() < end:
            headers, sound = await connection.ask(f"audio/{state['trial']}")
            if pace == "listening":
                await asyncio.sleep(len(sound) / 96_000 + draw.uniform(0.5, 2))
            elif pace == "together":
                try:
                    await gate.wait()
                except asyncio.BrokenBarrierError:
                    break
            values = {dimension: draw.randint(1, 7) for dimension in PAD}
            about = {"trial": state["trial"], "receipt": headers["receipt"], "revision": 0}
            start = time.perf_counter()
            _, reply = await connection.ask(
                "answers", about | {"values": values, "seconds": 1.0, "replays": 0}
            )
            waits.append(time.perf_counter() - start)
            state = json.loads(reply)
            confirmed.append([name, state["done"], *values.values()])
        await gate.abort()

    async def lead() -> None:
        connection = await Connection().open(links[-1])
        while time.perf_counter() < end:
            await connection.ask("progress")
            await asyncio.sleep(5)

    await asyncio.gather(lead(), *(rater(f"r{n + 1:02}", links[n]) for n in range(RATERS)))
    return confirmed, waits


def measure(corpus: str, study: Path, pace: str, seconds: float) -> None:
    words = ["rate", corpus, "--study", str(study), "--raters", str(RATERS), "--port", "0"]
    start, links = time.perf_counter(), []
    with subprocess.Popen(
        [sys.executable, "-m", "corpuskit", *words], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            for line in server.stdout:
                links += [word for word in line.split() if word.startswith("http://")]
                if "Ctrl+C" in line:
                    break
            started = time.perf_counter() - start
            confirmed, waits = asyncio.run(crowd(links, pace, seconds))
        finally:
            server.kill()
    stored = study_answers(study=study)[["rater", "order", *PAD]].to_numpy().tolist()
    if stored != sorted(confirmed):
        sys.exit(f"{len(confirmed):,} were confirmed, but {len(stored):,} others are stored.")
    median, most, worst = 1000 * np.percentile(waits, [50, 95, 100])
    print(
        f"{pace} ({PACES[pace]}), started in {started:.1f} s:\n  {len(confirmed):,} answers, all "
        f"stored; median {median:.1f} ms, 95% within {most:.1f} ms, slowest {worst:.0f} ms"
    )


def flush_ms(folder: Path) -> float:
    """No confirmation can be faster than the disk."""
    times = []
    with (folder / "flushed").open("wb", buffering=0) as file:
        for _ in range(50):
            start = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def main(corpus: str, work: str, seconds: str = "30") -> None:
    Path(work).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        print(f"A flush of this disk takes {flush_ms(Path(folder)):.2f} ms.")
        for pace in PACES:
            measure(corpus, Path(folder, pace), pace, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
