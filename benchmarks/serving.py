"""Load a server with 32 clients for a minute, and compare it with predicting in bulk."""

import argparse
import asyncio
import json
import re
import subprocess
import time
from itertools import count
from pathlib import Path

import psutil

import encoderlab
from works import ENCODERLAB

CLIENTS = 32


async def client(port: int, requests: list[tuple[bytes, str]], until: float, numbers: count) -> int:
    """Send one text at a time, and return how many answers were not that text's own."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    wrong = 0
    while time.monotonic() < until:
        request, expected = requests[next(numbers) % len(requests)]
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        wrong += json.loads(body)["predictions"][0]["label"] != expected
    writer.close()
    return wrong


async def load(port: int, requests: list[tuple[bytes, str]], seconds: float) -> tuple[int, int]:
    numbers, until = count(), time.monotonic() + seconds
    wrong = await asyncio.gather(*(client(port, requests, until, numbers) for _ in range(CLIENTS)))
    return next(numbers), sum(wrong)


def request_for(text: str) -> bytes:
    body = json.dumps({"texts": [text]}).encode()
    head = "POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    return f"{head}content-length: {len(body)}\r\n\r\n".encode() + body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a classifier's run or export")
    parser.add_argument("texts", type=Path, help="a file with one text a line")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    model, texts = encoderlab.load(options.model), options.texts.read_text("utf-8").splitlines()
    labels, started = [answer["label"] for answer in model.predict(texts)], time.monotonic()
    model.predict(texts)
    bulk = len(texts) / (time.monotonic() - started)
    requests = list(zip(map(request_for, texts), labels, strict=True))
    command = [*ENCODERLAB, "serve", options.model, "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.findall(r":(\d+),", server.stderr.readline())[0])
            asyncio.run(load(port, requests, 3))
            before = server.memory_info().rss
            sent, wrong = asyncio.run(load(port, requests, options.seconds))
            after = server.memory_info().rss
        finally:
            server.terminate()
    served = sent / options.seconds
    print(f"Texts a second: {bulk:,.0f} in bulk, {served:,.0f} served ({served / bulk:.0%})")
    print(f"Answers that differ from those in bulk: {wrong} of {sent:,}")
    print(f"Memory: {before / 1e6:.0f} MB after three seconds, {after / 1e6:.0f} MB at the end")


if __name__ == "__main__":
    main()
