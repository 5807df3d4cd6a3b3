"""Predict the texts of all waiting requests together, while the server takes further ones."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from encoderlab.inference.predictor import Predictor

TEXTS_PER_BATCH = 256  # Beyond these, no further request joins a batch.

Answers = list[dict[str, Any]]


class _Request(NamedTuple):
    texts: Sequence[Any]
    probabilities: bool
    answered: asyncio.Future[Answers]


class Batcher:
    """No request waits for company. A batch is what has arrived while the last one ran."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._waiting = predictor, deque[_Request]()
        # A second batch keeps the cores busy while the first is tokenized or answered.
        self._most_workers = 2 if getattr(predictor.model, "is_thread_safe", False) else 1
        self._threads = ThreadPoolExecutor(self._most_workers)
        self._workers: list[asyncio.Task[None]] = []

    async def predict(self, texts: Sequence[Any], probabilities: bool) -> Answers:
        request = _Request(texts, probabilities, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._workers = [worker for worker in self._workers if not worker.done()]
        if len(self._workers) < self._most_workers:
            self._workers.append(asyncio.create_task(self._work()))
        return await request.answered

    async def _work(self) -> None:
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < TEXTS_PER_BATCH:
                batch.append(self._waiting.popleft())
                size += len(batch[-1].texts)
            await self._answer(batch)

    async def _answer(self, batch: list[_Request]) -> None:
        """Answer a batch. If that fails, only the requests that fail alone get the error."""
        try:
            found = await asyncio.wrap_future(self._threads.submit(self._predicted, batch))
        except Exception as error:
            if len(batch) > 1:
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answered.done():
                batch[0].answered.set_exception(error)
            return
        for request, answers in zip(batch, found, strict=True):
            if not request.answered.done():  # It may have been cancelled.
                request.answered.set_result(answers)

    def _predicted(self, batch: list[_Request]) -> list[Answers]:
        texts = [text for request in batch for text in request.texts]
        every = self._predictor.stream(texts, any(request.probabilities for request in batch))
        found = [[next(every) for _ in request.texts] for request in batch]
        for request, answers in zip(batch, found, strict=True):
            for answer in [] if request.probabilities else answers:
                answer.pop("probabilities", None)
        return found
