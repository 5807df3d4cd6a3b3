"""Define the routes of `encoderlab serve`. No text of a request is logged or quoted back."""

import traceback
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, create_model

from encoderlab.inference.predictor import WANTED, Predictor
from encoderlab.models.base import TEXT, TOKENS
from encoderlab.progress import say
from encoderlab.serving.batching import Batcher
from encoderlab.version import __version__

MOST_BYTES, MOST_TEXTS = 2_000_000, 2048  # in a request
_ITEMS: dict[tuple[str, ...], Any] = {TEXT: str, TOKENS: str | list[str]}  # or else a pair
_NO_TELEMETRY = dict.fromkeys(
    ["tracing", "metrics", "logs", "operation_spans", "auto_configure"], False
)


class Predictions(BaseModel):
    predictions: list[dict[str, Any]] = Field(description="One for each text, in their order.")


def application(predictor: Predictor) -> FastAPI:
    """Return the server's routes. Its page at /docs loads nothing from another host."""
    app: FastAPI = FastAPIOffline(
        title="encoderlab",
        version=__version__,
        description=predictor.model.description.summary(),
        redoc_url=None,
        max_body_size=MOST_BYTES,
        telemetry=_NO_TELEMETRY,
    )
    batcher, wanted = Batcher(predictor), WANTED[predictor.roles]
    body_type: Any = _body(predictor)

    @app.post("/predict", response_model=Predictions)
    async def predict(body: body_type) -> JSONResponse:
        """Answer each text, as `encoderlab.load(RUN).predict` does. A body may have 2 MB."""
        try:
            answers = await batcher.predict(body.texts, getattr(body, "probabilities", False))
        except Exception as error:  # Its message may quote a text.
            say("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)
            raise HTTPException(500, "The model failed on this request.") from None
        return JSONResponse({"predictions": answers})

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answer as soon as the model is loaded."""
        return {"status": "ok"}

    @app.exception_handler(RequestValidationError)
    async def refuse(_request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:3] if first["type"] != "json_invalid" else []))
        remedy = f'Send {{"texts": [...]}} as application/json, where each item is {wanted}.'
        problem = f"{place or 'body'}: {first['msg']}. {remedy}"
        return JSONResponse({"detail": problem.encode(errors="replace").decode()}, 422)

    return app


def _body(predictor: Predictor) -> type[BaseModel]:
    """Return the schema of a request, which follows from what the model reads and answers."""
    item: Any = _ITEMS.get(predictor.roles, tuple[str, str])
    fields: dict[str, Any] = {"texts": Annotated[list[item], Field(max_length=MOST_TEXTS)]}
    if predictor.classes:
        fields["probabilities"] = bool, Field(False, description="Add each class's probability.")
    return create_model("Texts", __config__=ConfigDict(extra="forbid"), **fields)
