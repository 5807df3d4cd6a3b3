"""Say when a model is scored on rows that it has learned from."""

from collections.abc import Iterable, Sequence

from encoderlab.data.quality.findings import is_notable
from encoderlab.text.examples import Input
from encoderlab.text.units import nfc


def caution(scored: Sequence[Input], train: Iterable[Input], whose: str) -> str | None:
    """Return a sentence if notably many of the scored texts are in `train`."""
    known = set(map(_plain, train))
    count = sum(_plain(one) in known for one in scored)
    if not is_notable(count, len(scored)):
        return None
    return (
        f"{count:,} of these {len(scored):,} rows are training rows of {whose}. A model that has "
        "learned from them scores too high here."
    )


def _plain(one: Input) -> str:
    return "".join(nfc(one.whole_text).split())
