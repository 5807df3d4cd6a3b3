"""The most that one job can get, on this machine or on a cluster."""

import os

import psutil
from joblib import cpu_count  # knows affinity masks and containers' quotas

from encoderlab.files import Record
from encoderlab.scheduling import gpus

VARIABLE = "ENCODERLAB_SITE"  # hands the submitting host's findings on to its jobs


class Node(Record):
    cpus: int
    memory_mb: int
    gpus: int = 0
    minutes: int | None = None
    partition: str | None = None


class Site(Record):
    plain: Node
    with_gpus: Node | None = None
    submits: bool = False
    account: str | None = None
    gpu_type: str | None = None

    @classmethod
    def local(cls) -> "Site":
        node = Node(cpus=cpu_count(), memory_mb=psutil.virtual_memory().total // 10**6)
        count = len(gpus.visible())
        return cls(plain=node, with_gpus=node.model_copy(update={"gpus": count}) if count else None)

    @classmethod
    def inherited(cls) -> "Site | None":
        found = os.environ.get(VARIABLE)
        return cls.model_validate_json(found) if found else None

    def hand_on(self) -> None:
        os.environ[VARIABLE] = self.model_dump_json()
