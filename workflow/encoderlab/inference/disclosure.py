"""What a saved model holds of the data that it learned from, in plain sentences."""

from collections.abc import Iterator

from encoderlab.models.configs import LookupConfig, ModelConfig, NetworkConfig, TfidfConfig


def holdings(described: ModelConfig) -> Iterator[str]:
    if isinstance(described, LookupConfig):
        yield f"It lists all {len(described.names):,} strings that were labelled in training."
    elif isinstance(described, TfidfConfig):
        shared = " or from one that many pairs share" if described.choices.pairs else ""
        rows = f"each from at least {described.least_texts} training texts{shared}."
        if described.least_texts == 1:
            rows = (
                "those that occur in a single training text too, such as a name or a phone "
                "number. Build its table again for a model without those."
            )
        yield f"It lists {len(described.terms):,} words or characters and pairs of them, {rows}"
    else:
        yield from _of_network(described)


def _of_network(described: NetworkConfig) -> Iterator[str]:
    if described.table and described.input == "characters":
        count = len(described.table.entries)
        yield f"It lists {count:,} characters that occur at least twice in the training texts."
    elif described.table:
        count = len(described.table.entries)
        yield f"It lists {count:,} words of the corpora that its word vectors were learned from."
    if described.checkpoint and described.checkpoint.built:
        yield "Its tokenizer may list words of the corpora that it was built from."
    if described.targets and described.targets.names:
        yield f"It lists all {len(described.targets.names):,} targets of the training texts."
    yield "It holds the names of the labels and no whole text, though weights can memorise some."
