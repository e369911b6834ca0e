"""Raters without a browser, for the tests of the rating page."""

import subprocess
import sys
from contextlib import contextmanager

import httpx

PAD = {"pleasure": 2, "arousal": 6, "dominance": 5}


class Visitor(httpx.Client):
    """Whoever holds a link."""

    def __init__(self, link):
        url, _, self.token = link.partition("#")
        headers = {"authorization": f"Bearer {self.token}"}
        super().__init__(base_url=f"{url}api/", headers=headers, trust_env=False, verify=False)
        self.timeout = 60

    def state(self):
        return self.get("state").raise_for_status().json()

    def hear(self, trial=None, **values):
        """The answer to the next clip, not yet sent."""
        trial = trial or self.state()["trial"]
        receipt = self.get(f"audio/{trial}").raise_for_status().headers["receipt"]
        about = {"trial": trial, "receipt": receipt, "revision": 0, "seconds": 1.5, "replays": 0}
        return about | {"values": values or PAD}

    def send_answer(self, answer):
        return self.post("answers", json=answer)

    def rate(self, most=1000, **values):
        state = self.state()
        while state["trial"] and (most := most - 1) >= 0:
            state = self.send_answer(self.hear(state["trial"], **values)).raise_for_status().json()
        return state


@contextmanager
def served(*arguments):
    """``corpuskit rate`` as a process, and the links that it printed: the lead's last."""
    words = [sys.executable, "-m", "corpuskit", "rate", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(words, **options) as process:
        try:
            said = ""
            while "Ctrl+C" not in said:
                said += (line := process.stdout.readline())
                assert line, said
            yield process, [word for word in said.split() if word.startswith("http://")]
        finally:
            process.kill()
