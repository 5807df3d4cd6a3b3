"""`encoderlab serve` gives each request its own answers, and refuses bad ones clearly."""

import asyncio
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import encoderlab
import families
import generated
from encoderlab.errors import InputError
from encoderlab.serving.batching import Batcher
from servers import served
from support import cli, reviews

SECRET = "机密的话"


@pytest.fixture
def server(project):
    families.labelled(project.study({"baseline": True})).table()
    with served("x") as running:
        yield running


@pytest.mark.slow
def test_clients_at_once_get_their_own_answers(server):
    texts, model = [row["text"] for row in reviews(96, seed=3)], encoderlab.load("x")
    bodies = [{"texts": texts[at : at + at % 3], "probabilities": at % 2 > 0} for at in range(96)]
    with ThreadPoolExecutor(32) as clients:
        found = [*clients.map(lambda body: server.post(**body).json()["predictions"], bodies)]
    assert found == [model.predict(**body) for body in bodies]
    assert server.send("GET", "/health").json() == {"status": "ok"}
    assert "/predict" in server.send("GET", "/openapi.json").json()["paths"]
    page = server.send("GET", "/docs").text
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert {server.send("GET", link).status_code for link in links if link[0] == "/"} == {200}
    assert "://" not in page


@pytest.mark.slow
def test_bad_requests_are_refused_and_no_text_is_logged_or_quoted(server):
    as_json = {"headers": {"content-type": "application/json"}}
    for options, status, message in [
        ({"json": {"text": SECRET}}, 422, "texts: Field required. Send"),
        ({"json": {"texts": SECRET}}, 422, "texts: Input should be a valid list"),
        ({"json": {"texts": [SECRET, 7]}}, 422, "texts.1: .* each item is a string"),
        ({"json": {"texts": [SECRET] * 2049}}, 422, "at most 2048 items"),
        ({"data": f'{{"texts": ["{SECRET}'.encode(), **as_json}, 422, "JSON decode error"),
        ({"data": {"texts": SECRET}}, 422, "application/json"),
        ({"json": {"texts": [SECRET * 90_000]}}, 413, "Content Too Large"),
        ({"data": iter([b" " * 10**6] * 3), **as_json}, 413, "Content Too Large"),
    ]:
        answer = server.send("POST", f"/predict?{SECRET}", **options)
        assert (answer.status_code, SECRET in answer.text) == (status, False)
        assert re.search(message, answer.text)
    assert server.post(texts=["\ud83d"]).status_code in (200, 422)
    assert server.post(texts=[SECRET]).ok
    server.process.terminate()
    assert server.process.stderr.read() == ""


@pytest.mark.slow
def test_sigterm_lets_a_request_finish(server):
    body = json.dumps({"texts": ["风景很好"] * 2000}).encode()
    head = "POST /predict HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as client:
        client.sendall(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body[:9])
        assert server.send("GET", "/health").ok  # By now it has read the first request's start.
        server.process.terminate()
        threading.Event().wait(0.5)
        client.sendall(body[9:])
        answer = client.makefile("rb").read()
    assert len(json.loads(answer.partition(b"\r\n\r\n")[2])["predictions"]) == 2000
    assert server.process.wait(30) == 143


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "texts"), [("qa", [["哪里？", "今天去了西湖"]]), ("tags", ["西湖", ["故", "宫"]])]
)
def test_questions_and_tokens_are_sent_as_in_python(project, kind, texts):
    generated.declare(project.study({"baseline": True}), kind, 60).table()
    with served("x") as server:
        assert server.post(texts=texts).json()["predictions"] == encoderlab.load("x").predict(texts)
        assert server.post(texts=texts, probabilities=True).status_code == 422


def test_a_port_that_is_taken(project):
    project.study({"baseline": True}).table()
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        cli("serve", "x", "--port", taken.getsockname()[1])


def test_requests_that_arrive_together_share_a_batch_and_one_fails_alone():
    class Shouting:
        model, batches = None, list[int]()

        def stream(self, texts, _probabilities):
            self.batches.append(len(texts))
            return iter([{"label": text.upper()} for text in texts])

    async def together(*texts):
        batcher = Batcher(Shouting())
        return await asyncio.gather(
            *(batcher.predict([x], False) for x in texts), return_exceptions=True
        )

    assert asyncio.run(together("a", "b")) == [[{"label": "A"}], [{"label": "B"}]]
    assert Shouting.batches == [2]
    first, failed = asyncio.run(together("a", None))
    assert (first, type(failed)) == ([{"label": "A"}], AttributeError)
