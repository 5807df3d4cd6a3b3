"""`encoderlab serve` in a process of its own, on a free port of loopback."""

import re
import subprocess
import sys
from contextlib import contextmanager

import requests

ENCODERLAB = [sys.executable, "-c", "from encoderlab.cli.main import main; main()"]


class Server:
    def __init__(self, process):
        self.process, said = process, process.stderr.readline()
        found = re.search(r"http://127.0.0.1:\d+", said)
        assert found, said + process.stderr.read()
        self.url = found[0]

    def send(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # No proxy is in between.
            return session.request(method, self.url + path, timeout=120, **options)

    def post(self, **body):
        return self.send("POST", "/predict", json=body)


@contextmanager
def served(run, *options, command=ENCODERLAB, env=None):
    arguments = [*command, "serve", run, *options, "--port", "0"]
    with subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield Server(process)
        finally:
            process.kill()
