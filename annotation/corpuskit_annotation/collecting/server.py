"""Serve a study."""

from __future__ import annotations

import errno
import ipaddress
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import pandas as pd

from corpuskit import Corpus
from corpuskit.errors import MissingExtraError, UsageError
from corpuskit_annotation.collecting import lead
from corpuskit_annotation.collecting.database import corpus_folder, fact, study_folder
from corpuskit_annotation.collecting.design import read_config
from corpuskit_annotation.collecting.export import Progress, progress, study_answers
from corpuskit_annotation.collecting.raters import new_token
from corpuskit_annotation.collecting.study import Study

_FIRST_PORT = 8750


class RatingServer:
    """A running study. ``stop`` it, or use it in a ``with`` block."""

    def __init__(self, study: Study, listener: socket.socket, host: str, url: str | None) -> None:
        import uvicorn

        from corpuskit_annotation.collecting.app import application
        from corpuskit_annotation.collecting.guard import MOST_BYTES

        self.study = study
        address, self.port = listener.getsockname()[:2]
        self.local: bool = ipaddress.ip_address(address).is_loopback
        """Whether only this computer can reach it."""
        machine = socket.gethostname()
        if ipaddress.ip_address(address).is_unspecified:
            host = machine
        self.url = url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"
        hosts = ["localhost", host, urlsplit(self.url).hostname or host]
        hosts += [] if self.local else [machine, f"{machine}.local"]
        config = uvicorn.Config(
            application(study, hosts=hosts, url=url),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            proxy_headers=False,
            h11_max_incomplete_event_size=MOST_BYTES,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=2,
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    @property
    def links(self) -> dict[str, str]:
        """Each active rater's private link."""
        return {name: f"{self.url}#{token}" for name, token in lead.tokens(self.study).items()}

    @property
    def lead_link(self) -> str:
        """Shows progress, everyone's link and the export."""
        with self.study.viewing() as db:
            return f"{self.url}#{fact(db, 'lead')}"

    def progress(self) -> Progress:
        return progress(self.study.folder)

    def answers(self) -> pd.DataFrame:
        """The same as ``study_answers``."""
        return study_answers(study=self.study.folder)

    def add_rater(self, name: str) -> None:
        lead.change_rater(self.study, name, "add")

    def retire(self, name: str) -> None:
        """End a rater's link. Their answers stay; in a divided study, others get their rest."""
        lead.change_rater(self.study, name, "retire")

    def restore(self, name: str) -> None:
        lead.change_rater(self.study, name, "restore")

    def renew_link(self, name: str) -> None:
        lead.change_rater(self.study, name, "renew")

    def wait(self) -> None:
        """Until it is stopped, or Ctrl+C is pressed."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows cannot interrupt a wait that has no end.

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self.study.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def rate(
    corpus: Corpus | str | PathLike[str],
    *,
    raters: int | Sequence[str] | None = None,
    study: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    url: str | None = None,
    new_lead_link: bool = False,
    **settings: Any,
) -> RatingServer:
    """Start a study, or go on with it, and serve it in the background.

    ``settings`` are those of the TOML file ``config``, and come before it. What is not given stays
    as the study has it: its raters, settings and port, and its selection unless ``corpus`` is a
    Corpus. Port 0 is any free one.
    """
    try:
        import fastapi  # noqa: F401
        import uvicorn  # noqa: F401
    except ImportError as error:
        raise MissingExtraError("The rating page", "rate") from error
    path = corpus_folder(corpus)
    changes = (read_config(Path(config)) if config else {}) | settings
    url = url and _checked(url)
    with ExitStack() as stack:
        opened = Study(study_folder(path, study), path)
        stack.callback(opened.abandon)
        with opened.viewing() as db:
            port = (fact(db, "port") or _FIRST_PORT) if port is None else port
        listener = stack.enter_context(_listener(host, port))
        opened.set_up(
            changes,
            raters,
            corpus if isinstance(corpus, Corpus) else None,
            port=listener.getsockname()[1],
            **({"lead": new_token()} if new_lead_link else {}),
        )
        server = RatingServer(opened, listener, host, url)
        stack.pop_all()
    return server


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        fits = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        fits = False
    if not fits or set(url) & set("?# "):
        raise UsageError(f"--url takes an address such as http://192.168.1.20:8750, not {url!r}.")
    return url.rstrip("/") + "/"


def _listener(host: str, port: int) -> socket.socket:
    if not host or not 0 <= port < 1 << 16:
        raise UsageError("Give a host's name or address, and a port from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} is in use. Stop the program that has it, or choose another with "
                "--port; links that you have sent out then need the new number."
            ) from error
        raise UsageError(
            f"Cannot listen on {host}, port {port}. --host takes an address of this computer, "
            "and ports under 1024 may be reserved."
        ) from error
    # Or the body of each response would wait 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
