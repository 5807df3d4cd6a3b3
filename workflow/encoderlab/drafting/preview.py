"""Show how a drafted task's files were read, so that the user can check it at a glance."""

from collections import Counter

from encoderlab import kinds
from encoderlab.drafting.draft import Draft
from encoderlab.text.wording import printable

EXAMPLES_SHOWN, CHARACTERS_SHOWN = 3, 150


def as_read(found: Draft) -> str:
    """Return a few examples with different answers, and say what was not read."""
    kind = kinds.get(found.keys["kind"])
    labelled = [example for example in found.examples if example.label_names]
    # Only a text beyond ASCII shows whether the encoding is right.
    telling = [example for example in labelled if not example.text[:CHARACTERS_SHOWN].isascii()][:1]
    by_answer = {tuple(example.label_names): example for example in reversed(labelled)}
    firsts = set(map(id, by_answer.values()))
    order = [*telling, *(example for example in labelled if id(example) in firsts), *labelled[:9]]
    lines = ["Examples as they were read:"]
    for example in list({id(example): example for example in order}.values())[:EXAMPLES_SHOWN]:
        texts = (_shortened(text) for text in (example.text, example.second_text) if text)
        parts = (found.documents.get(part, part) for part in kind.shown(example, example))
        answer = _shortened(", ".join(parts) or "no answer")
        lines += [f"  {'  |  '.join(texts)}", f"    -> {answer}"]
    if not found.examples:
        lines += [f"  {_shortened(one.text)}" for one in found.unlabelled[:EXAMPLES_SHOWN]]
    for reason, count in Counter(row.reason for row in found.dropped).most_common():
        first = next(row for row in found.dropped if row.reason == reason)
        lines.append(f"Dropped as {reason}: {count:,}, first {first.file}, line {first.line}.")
    return "\n".join(map(printable, [*lines, *found.notes]))


def _shortened(text: str) -> str:
    return text if len(text) <= CHARACTERS_SHOWN else text[: CHARACTERS_SHOWN - 3] + "..."
