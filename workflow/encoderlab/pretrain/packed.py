"""These records say where an encoder's token ids lie on disk. Reading them needs no numpy."""

from pathlib import Path
from typing import Literal

from encoderlab.files import Record

TOKENS = "tokens.bin"


class PackedShard(Record):
    path: Path
    dtype: str
    tokens: int
    passages: int  # that are packed
    excluded: int  # passages that hold dev or test texts
    withheld: int  # passages that are held out, and their twins


class PackedCorpus(Record):
    shards: list[PackedShard]
    held_out: Path

    def count(self, what: Literal["tokens", "passages", "excluded", "withheld"]) -> int:
        return sum(getattr(shard, what) for shard in self.shards)

    def summary(self) -> str:
        text = f"{self.count('tokens'):,} tokens from {self.count('passages'):,} passages"
        text += f"; {self.count('withheld'):,} more are held out or their twins"
        excluded = self.count("excluded")
        return text + (f", and {excluded:,} hold dev or test texts" if excluded else "")


class Packed(Record):
    plan: str  # a hash of the shards' paths
    tokens: int
    corpora: list[PackedCorpus]
