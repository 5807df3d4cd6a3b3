"""`encoderlab serve` answers requests for a model's predictions over HTTP."""

import socket
from typing import Annotated

from typer import Option

from encoderlab.cli import options
from encoderlab.errors import InputError

MOST_CONNECTIONS = 1000  # Further requests get the status 503.

Host = Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, Option(min=0, max=65535, help="With 0, any free one.")]


def command(
    run: options.Run,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    documents: options.Documents = None,
    document_text: options.DocumentText = None,
    top: options.Top = None,
    task: options.Task = None,
    model: options.Model = None,
    device: options.Device = None,
) -> None:
    """Serve a model: POST /predict with {"texts": [...]}, GET /health, and a page at /docs."""
    import uvicorn

    from encoderlab.inference import model_location, predictor
    from encoderlab.progress import say
    from encoderlab.serving.app import application

    loaded = predictor.Predictor.load(model_location.locate(run, task, model), device)
    options.point_at_documents(loaded, documents, document_text, top)
    loaded.warm_up()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        reason = error.strerror.partition(" (")[0] if error.strerror else error
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Name another.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    say(f"Listening on http://{address}:{listening.getsockname()[1]}, with a page at /docs")
    config = uvicorn.Config(
        application(loaded),
        log_level="warning",
        access_log=False,
        limit_concurrency=MOST_CONNECTIONS,
    )
    uvicorn.Server(config).run([listening])
