"""The page and its requests.

A link's token follows the #, which browsers send to nobody, and the page passes it in a header.
So it is in no log or Referer, and without cookies another site has nothing to ride on.
"""

import asyncio
import hmac
import logging
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from corpuskit.errors import CorpuskitError, UnknownNameError, UsageError
from corpuskit.formats.table import csv_bytes
from corpuskit_annotation.collecting import clips, lead
from corpuskit_annotation.collecting.database import fact
from corpuskit_annotation.collecting.export import study_answers
from corpuskit_annotation.collecting.guard import MOST_BYTES, Guard
from corpuskit_annotation.collecting.study import Study
from corpuskit_annotation.collecting.trials import Answer, Refusal
from corpuskit_annotation.collecting.wording import category, wording

Model = TypeVar("Model", bound=BaseModel)

# Stated here, since Windows takes a file's type from a registry that often has it wrong.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_NO_LINK = "This link is not valid."

_log = logging.getLogger("corpuskit")


class _Change(BaseModel):
    name: str
    action: Literal["add", "retire", "restore", "renew"]


class _Saver:
    """Answers that arrive together share a commit, so a slow disk delays each only once."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._waiting: dict[asyncio.Future[None], tuple[str, Answer]] = {}

    def save(self, rater: str, answer: Answer) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        self._waiting[saved := loop.create_future()] = rater, answer
        return saved

    def _commit(self) -> None:
        waiting, self._waiting = self._waiting, {}
        errors: Collection[Exception | None]
        try:
            errors = self._study.save(list(waiting.values()))
        except Exception as error:
            errors = [error] * len(waiting)
        for saved, problem in zip(waiting, errors, strict=True):
            if not saved.cancelled():
                saved.set_exception(problem) if problem else saved.set_result(None)


def application(study: Study, *, hosts: Collection[str], url: str | None) -> Guard:
    """``url`` is the start of the raters' links, if that is not the address of the lead's page."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    folder = Path(__file__).with_name("page")
    files = {path.name: path for suffix in _TYPES for path in folder.glob(f"*{suffix}")}
    languages, saver = wording(study.design.wording), _Saver(study)
    # One thread: more would take the interpreter from the answers that wait to be confirmed.
    sounds = ThreadPoolExecutor(1)

    def who(request: Request) -> str | None:
        """A rater's name, or None for the lead."""
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        with study.viewing() as db:
            query = "SELECT name FROM raters WHERE token = ? AND active"
            if row := db.execute(query, [token]).fetchone():
                return str(row[0])
            if not hmac.compare_digest(token.encode(), fact(db, "lead").encode()):
                raise Refusal(401, _NO_LINK)
        return None

    def rater(request: Request) -> str:
        if (name := who(request)) is None:
            raise Refusal(403, "This takes a rater's link.")
        return name

    def only_lead(request: Request) -> None:
        if who(request) is not None:
            raise Refusal(403, "This takes the lead's link.")

    @app.get("/api/session")
    async def session(request: Request) -> Response:
        name, design = who(request), study.design
        # Only the study's own categories: other words would hint at what else the corpus holds.
        words = {
            code: one | {"categories": [category(one, name) for name in design.categories]}
            for code, one in languages.items()
        }
        questions = {question: design.choices(question) for question in design.questions}
        about = {"rater": name, "language": design.language, "questions": questions}
        return JSONResponse(about | {"wording": words})

    @app.get("/api/state")
    async def state(request: Request) -> Response:
        return JSONResponse(study.state(rater(request)))

    @app.post("/api/answers")
    async def answer(request: Request) -> Response:
        name = rater(request)
        await saver.save(name, await _body(request, Answer))
        return JSONResponse(study.state(name))

    @app.get("/api/audio/{trial}")
    async def audio(request: Request) -> Response:
        trial = request.path_params["trial"]
        utterance, receipt = study.sound_of(rater(request), trial)
        data = await asyncio.wrap_future(sounds.submit(clips.wav, utterance, trial))
        return Response(data, headers={"receipt": receipt}, media_type="audio/wav")

    @app.get("/api/progress")
    def progress(request: Request) -> Response:
        only_lead(request)
        return JSONResponse(lead.overview(study) | {"url": url})

    @app.post("/api/raters")
    async def raters(request: Request) -> Response:
        only_lead(request)
        change = await _body(request, _Change)
        try:
            lead.change_rater(study, change.name, change.action)
        except (UsageError, UnknownNameError) as error:
            raise Refusal(422, str(error)) from error
        return JSONResponse({})

    @app.get("/api/export")
    def export(request: Request) -> Response:
        only_lead(request)
        return Response(csv_bytes(study_answers(study=study.folder)), media_type="text/csv")

    @app.get("/")
    @app.get("/{name}")
    async def page(request: Request) -> Response:
        if not (path := files.get(request.path_params.get("name", "index.html"))):
            raise Refusal(404, "There is no such page.")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    for kind in (Refusal, CorpuskitError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _failure)
    return Guard(app, hosts)


async def _body(request: Request, model: type[Model]) -> Model:
    """Counted as it comes, since a request need not declare its length."""
    data = b""
    async for chunk in request.stream():
        if len(data := data + chunk) > MOST_BYTES:
            raise Refusal(413, "The request is too large.")
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise Refusal(422, "The request is not well formed.") from error


async def _failure(_: Request, error: Any) -> Response:
    if isinstance(error, Refusal):
        return JSONResponse({"detail": str(error)}, error.status)
    if not isinstance(error, ClientDisconnect):
        _log.error("Error: %s", error)
    # The cause can name a file, so it is only for the terminal.
    return JSONResponse({"detail": "The server cannot do that now."}, 503)
