"""Find the prefix that a sentence encoder's authors put before a text to be classified."""

from pathlib import Path

from encoderlab.encoders.model_cards import Card
from encoderlab.encoders.sentence_encoders import PROMPTS
from encoderlab.encoders.traits import read_json
from encoderlab.errors import InputError

# These Hub models leave their prefixes to another model's card. MTEB scores them with the same.
_STATED_ELSEWHERE = {"nomic-ai/modernbert-embed-base": "classification: "}


def configured(folder: Path) -> tuple[dict[str, str], str]:
    """Return the prompts in an encoder's settings by name, and its default prompt or ""."""
    config = read_json(folder / PROMPTS)
    named = {key.lower(): text for key, text in (config.get("prompts") or {}).items() if text}
    return named, named.get((config.get("default_prompt_name") or "").lower(), "")


def for_classification(folder: Path, name: object) -> str:
    """Return the prefix, or "" if there is none. Raise if one is needed and is not known.

    A query prompt is used only if documents have a prompt too. Otherwise it is an instruction for
    retrieval, and the encoder was trained to read other texts without a prefix.
    """
    named, default = configured(folder)
    card = Card.read(folder)
    prompt = (
        default
        or named.get("classification")
        or card.prefix_for_classification()
        or _STATED_ELSEWHERE.get(str(name).lower())
        or (named.keys() & {"document", "passage"} and named.get("query"))
        or card.prefix_for_every_text()
    )
    if not prompt and (demand := card.demand_for_prefix()):
        raise InputError(
            f"The card of the sentence encoder {name} mentions a prefix "
            f'("{demand[:200]}"), and its files give none for classification. Set '
            "the model's 'prompt' to the prefix that the card gives for your task, with any space "
            'at its end, or to "" for none.'
        )
    return str(prompt or "")
