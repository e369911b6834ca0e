"""What a browser can get from the server, and what it can do to it."""

import io
import json
import socket
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile
from corpuskit_annotation import rate, study_answers
from studies import PAD, Visitor, served

import corpuskit


@pytest.fixture
def server(demo):
    with rate(demo, raters=["ann", "bo"], port=0, practice=1, seed=0) as server:
        yield server


@pytest.fixture
def ann(server):
    return Visitor(server.links["ann"])


def test_it_listens_on_loopback(server):
    assert server.local
    assert server.url == f"http://127.0.0.1:{server.port}/"


def test_nothing_that_a_rater_gets_tells_what_a_clip_is(server, ann, demo):
    got, sounds = [ann.get("session")], []
    while (state := ann.state())["trial"]:
        sounds.append(ann.get(f"audio/{state['trial']}"))
        got.append(ann.send_answer(ann.hear(state["trial"])))
    said = " ".join(f"{one.url} {one.headers.multi_items()}" for one in got + sounds)
    said += " ".join(one.text for one in got[1:])
    rows = demo.utterances
    secrets = {*rows.index, *rows["speaker"], *rows["emotion"], *demo.recordings, "repeat", ".wav"}
    assert [word for word in secrets if word in said] == []
    assert not any(word in got[0].text for word in (*rows.index, "anger", "corpus"))
    # A bare 44-byte header: format and samples, and no other chunk.
    assert {one.content[12:40] for one in sounds} == {
        b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, 48_000, 96_000, 2, 16) + b"data"
    }
    assert all(
        len(one.content) == 44 + int.from_bytes(one.content[40:44], "little") for one in sounds
    )
    assert len({one.content for one in sounds}) > 35 + 1
    answers = server.answers()
    assert answers["presentation"].value_counts().to_dict() == {
        "first": 35,
        "repeat": 4,
        "practice": 1,
    }
    heard = answers.query("presentation == 'first'")["item"].tolist()
    assert sorted(heard) == sorted(demo.usable("audio").utterances.index) != heard
    for id, sound in zip(answers["item"], sounds, strict=True):
        samples, microphone = soundfile.read(io.BytesIO(sound.content))[0][4800:], demo[id].audio
        assert np.abs(samples[: len(microphone)] - microphone.values).max() <= 2**-16
        assert not samples[len(microphone) :].any()


def test_every_rate_of_recording_sounds_alike(tmp_path):
    (tmp_path / "wav").mkdir()
    time = np.arange(16_000) / 16_000
    tone = 0.5 * np.sin(2 * np.pi * 440 * time) * np.sin(np.pi * time) ** 4
    soundfile.write(tmp_path / "wav/a.wav", tone, 16_000)
    with rate(corpuskit.ingest_folder("wav", layout="plain").corpus, port=0) as server:
        rater = Visitor(server.links["r01"])
        samples, at = soundfile.read(
            io.BytesIO(rater.get(f"audio/{rater.state()['trial']}").content)
        )
    assert at == 48_000
    assert np.abs(samples[4800:52_800:3] - tone).max() < 1e-3


def test_links_open_only_what_is_theirs(server, ann):
    answer = ann.hear()
    bo, lead = Visitor(server.links["bo"]), Visitor(server.lead_link)
    audio, change = f"audio/{answer['trial']}", {"name": "x", "action": "add"}

    def statuses(visitor):
        got = [visitor.get(path) for path in ("session", "state", audio, "progress", "export")]
        got += [visitor.send_answer(answer), visitor.post("raters", json=change)]
        return [one.status_code for one in got]

    for token in ("x", ann.token[:-1], ann.token.upper() + "0", "'OR'1'='1"):
        assert statuses(Visitor(f"{server.url}#{token}")) == [401] * 7
    nobody = Visitor(server.links["ann"])
    del nobody.headers["authorization"]
    assert statuses(nobody) == [401] * 7
    assert statuses(bo) == [200, 200, 409, 403, 403, 409, 403]
    assert statuses(lead) == [200, 403, 403, 200, 200, 403, 200]
    assert server.answers().empty
    assert statuses(ann) == [200, 200, 200, 403, 403, 200, 403]
    assert bo.state()["last"] is None
    for path in ("docs", "openapi.json", "..%2Fwording.toml", "study.sqlite"):
        assert nobody.get(server.url + path).status_code == 404


def test_a_renewed_or_retired_link_is_dead(server, ann):
    ann.rate(2)
    server.renew_link("ann")
    again = Visitor(server.links["ann"])
    assert (ann.get("state").status_code, again.state()["done"]) == (401, 2)
    server.retire("ann")
    assert (again.get("state").status_code, len(server.answers())) == (401, 2)
    server.restore("ann")
    assert again.state()["total"] == 40


def test_other_hosts_and_sites_are_refused(server, ann):
    def status(**headers):
        return ann.get("state", headers={k.replace("_", "-"): v for k, v in headers.items()})

    assert status(host=f"localhost:{server.port}").status_code == 200
    for host in ("other.invalid", "127.0.0.1.other.invalid", "[", ""):
        assert status(host=host).status_code == 421
    assert status(sec_fetch_site="cross-site", sec_fetch_mode="cors").status_code == 403
    page = ann.get(
        server.url, headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}
    )
    assert "default-src 'none'" in page.raise_for_status().headers["content-security-policy"]
    assert (page.headers["referrer-policy"], page.headers["cache-control"]) == (
        "no-referrer",
        "no-store",
    )
    assert "access-control-allow-origin" not in ann.options("answers").headers


def test_behind_a_proxy_links_start_with_its_address(demo):
    with rate(demo, port=0, url="https://lab.invalid/rate") as server:
        start, _, token = server.links["r01"].partition("#")
        assert start == "https://lab.invalid/rate/"
        direct = Visitor(f"http://127.0.0.1:{server.port}/#{token}")
        assert direct.get("state", headers={"host": "lab.invalid"}).status_code == 200


def test_oversized_requests_are_refused(server, ann):
    padded = json.dumps(ann.hear()).encode() + b" " * 20_000
    assert ann.post("answers", content=padded).status_code == 413
    assert ann.post("answers", content=iter([padded])).status_code == 413
    assert ann.get("state", headers={"x": "x" * 20_000}).status_code in (400, 431)
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(b"POST /api/answers HTTP/1.1\r\nHost: localhost\r\n")
        raw.sendall(b"Content-Length: 9999999999\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 413")
    assert server.answers().empty


def test_only_a_whole_answer_to_a_heard_clip_is_taken(server, ann):
    good = ann.hear()
    wrong = [{"values": PAD | {"pleasure": one}} for one in (0, 8, 2.5, "2", True, None)]
    wrong += [{"values": {"pleasure": 2}}, {"values": PAD | {"clarity": 3}}, {"rater": "bo"}]
    wrong += [{"receipt": "0" * 16}, {"seconds": -1}, {"replays": 10**30}]
    assert {ann.send_answer(good | change).status_code for change in wrong} == {422}
    for body in (b"", b"\xff", b"[" * 9000, json.dumps(good | {"seconds": float("nan")})):
        assert ann.post("answers", content=body).status_code == 422
    assert server.answers().empty


def test_a_retry_counts_once(server, ann):
    answer = ann.hear()
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(ann.send_answer, [answer] * 8))
    assert {(one.status_code, one.json()["done"]) for one in replies} == {(200, 1)}
    ann.rate(2)
    assert ann.send_answer(answer).json()["done"] == 3
    assert ann.send_answer(answer | {"values": PAD | {"arousal": 1}}).status_code == 409
    assert server.answers()["arousal"].tolist() == [6, 6, 6]


def test_only_the_last_answer_can_be_corrected(server, ann):
    first = ann.hear() | {"replays": 2}
    ann.send_answer(first)
    correction = first | {
        "revision": 1,
        "values": PAD | {"pleasure": 7},
        "seconds": 9,
        "replays": 1,
    }
    assert ann.send_answer(correction | {"revision": 2}).status_code == 409
    for answer in (correction, correction, first):  # The last is a retry that was long under way.
        assert ann.send_answer(answer).json()["last"]["values"]["pleasure"] == 7
    ann.rate(1)
    assert ann.send_answer(first | {"revision": 2}).status_code == 409
    assert ann.get(f"audio/{first['trial']}").status_code == 409
    shown = ["pleasure", "corrections", "response_time", "replays"]
    assert server.answers()[shown].to_numpy().tolist() == [[7, 1, 1.5, 3], [2, 0, 1.5, 0]]


def test_rests_come_at_their_interval(demo):
    with rate(demo, port=0, practice=1, rest_every=2, rest_seconds=600) as server:
        rater = Visitor(server.links["r01"])
        rests = [rater.rate(1)["rest"] for _ in range(5)]
    assert [rest and rest > 300 for rest in rests] == [None, None, True, None, True]


def test_an_answer_that_cannot_be_stored_is_not_confirmed(server, ann, caplog):
    answer = ann.hear()
    with closing(sqlite3.connect(server.study.folder / "study.sqlite")) as db:
        db.execute("CREATE TRIGGER t AFTER UPDATE ON raters BEGIN SELECT RAISE(FAIL, 'full'); END")
        reply = ann.send_answer(answer)
        db.execute("DROP TRIGGER t")
    assert (reply.status_code, "sqlite" in reply.text, "full" in caplog.text) == (503, False, True)
    assert server.answers().empty
    assert ann.send_answer(answer).json()["done"] == 1


def test_confirmed_answers_survive_a_kill(demo):
    with served(demo.path, "--port", 0, "--raters", 4) as (process, links):
        raters = [Visitor(link) for link in links[:-1]]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda one: one.rate(5), raters))
        unsent = raters[0].hear()
        process.kill()
        assert process.stdout.read() == ""  # No request, and so no token, was logged.
    assert study_answers(demo)["rater"].value_counts().tolist() == [5] * 4
    with rate(demo.path) as server:
        assert [*server.links.values(), server.lead_link] == links
        assert Visitor(links[0]).send_answer(unsent).json()["done"] == 6
