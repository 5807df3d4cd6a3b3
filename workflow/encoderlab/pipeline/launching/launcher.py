"""The launcher imports the jobs' libraries once, and forks a worker for each job.

It ends when its standard input does, which is when Snakemake has ended in any way.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from encoderlab.home import PACKAGE
from encoderlab.nn import fast_cpu
from encoderlab.nn.fast_cpu import memory
from encoderlab.pipeline import execution
from encoderlab.pipeline.launching.client import ADDRESS, READY, SOCKET
from encoderlab.runs.provenance import source_digest

SWITCH = "ENCODERLAB_LAUNCHER"
_IMPORTED = (
    "encoderlab.methods.network_training",
    "torch._dynamo",  # which the first step of an optimiser imports
    "encoderlab.report.writing",
)
_FOR_TRANSFORMERS = ("encoderlab.nn.pretrained.transformer",)
_running: list[subprocess.Popen[bytes]] = []  # This keeps its standard input open.


def start(huge_pages: bool, with_transformers: bool) -> None:
    """Start a launcher for the jobs of this process. Only on Linux is it safe to fork torch."""
    if sys.platform != "linux" or not fast_cpu.is_on(SWITCH) or _running:
        return
    folder = tempfile.mkdtemp(prefix="encoderlab-")  # Only this user may enter it.
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    # Asked in this way, torch counts GPUs without starting CUDA, which no fork could then use.
    env = {"PYTHONPATH": paths, "PYTORCH_NVML_BASED_CUDA_CHECK": "1", "OPENBLAS_NUM_THREADS": "1"}
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(os.path.join(folder, SOCKET))
        except OSError:  # Its path is too long for a socket.
            shutil.rmtree(folder)
            return
        listener.listen(socket.SOMAXCONN)
        options = [folder, listener.fileno(), huge_pages, with_transformers]
        command = [sys.executable, "-P", "-m", __name__, json.dumps(options)]
        _running.append(
            subprocess.Popen(
                command,
                env=os.environ | env,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )
        )
    os.environ[ADDRESS] = folder


def _serve(folder: str, descriptor: int, huge_pages: bool, with_transformers: bool) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):  # A worker sets its own.
        signal.signal(number, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    try:
        _import_libraries(huge_pages, with_transformers)
        if _has_opened_a_gpu():
            return
        Path(folder, READY).touch()
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                if not os.fork():
                    _work(listener, connection)
    finally:
        shutil.rmtree(folder)


def _import_libraries(huge_pages: bool, with_transformers: bool) -> None:
    memory.tune()
    if huge_pages:  # torch reads this setting only once.
        memory.use_huge_pages()
    source_digest()  # which then names the code that runs, even if its files change
    for module in _IMPORTED + _FOR_TRANSFORMERS * with_transformers:
        import_module(module)
    gc.freeze()


def _has_opened_a_gpu() -> bool:
    opened = (os.path.realpath(path) for path in Path("/proc/self/fd").iterdir())
    return any(path.startswith(("/dev/nvidia-uvm", "/dev/kfd")) for path in opened)


def _work(listener: socket.socket, connection: socket.socket) -> NoReturn:
    """Become the process that the client would have been, run its job, and report the status."""
    try:
        listener.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _take_over(connection)
        connection.sendall(b"%d\n" % os.getpid())
        threading.Thread(target=_die_with_client, args=[connection], daemon=True).start()
        status = _status_of_job()
        sys.stdout.flush()
        sys.stderr.flush()
        connection.sendall(b"%d" % status)
    finally:
        os._exit(0)


def _take_over(connection: socket.socket) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    call = json.loads(connection.makefile("rb").readline())
    os.environ.clear()
    os.environ.update(call["environment"])
    os.chdir(call["folder"])
    sys.argv = call["arguments"]
    threads = int(os.environ["OMP_NUM_THREADS"])  # Snakemake sets it for each job.
    threadpool_limits(threads)
    torch.set_num_threads(threads)


def _status_of_job() -> int:
    try:
        execution.main()
    except SystemExit as ending:
        if not isinstance(ending.code, str):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    else:
        return 0
    return 1


def _die_with_client(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
