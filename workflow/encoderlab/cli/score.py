"""`encoderlab score` scores any system's predictions, with confidence intervals."""

from typing import Annotated, Any

from typer import Argument, Context, Option

from encoderlab.cli import options
from encoderlab.cli.offers import offering
from encoderlab.errors import InputError
from encoderlab.external.errors import Reordered, RivalIds, UnclearColumn

_REMEDIES = {
    UnclearColumn: "Name the column of the predictions with --column.",
    RivalIds: "Name the id column with --id.",
    Reordered: "Otherwise give both files an id column of one name, and name it with --id.",
}


@options.shared("language", *options.COLUMNS, "kind", *options.VALUES, *options.FILE)
def command(
    context: Context,
    gold: Annotated[str, Argument(help="Labelled texts, in any format.")],
    predictions: Annotated[list[str], Argument(help="Several are tested against the best.")],
    column: Annotated[str | None, Option(help="The column or JMESPath of the predictions.")] = None,
    key: Annotated[
        str | None, Option("--id", help="The column that matches rows, instead of a guess.")
    ] = None,
    train: Annotated[
        str | None, Option(help="For F1 on seen and unseen spans, and for its labels.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON Lines.")] = False,
    **reading: Any,
) -> None:
    """Grade any system's predictions, with 95% intervals. File options are for the gold."""
    from encoderlab.external import runs, scores
    from encoderlab.external.gold import Gold, conlleval_columns
    from encoderlab.external.prediction_files import PredictionFile
    from encoderlab.io.formats import named_file
    from encoderlab.progress import say

    def read_gold(path: str) -> Gold:
        found = Gold(named_file(path, **own), given, column, keys)
        say("\n".join(found.notes))
        return found

    given = options.columns(reading)
    own, keys = options.file_settings(reading), options.task_keys(reading)
    language = options.are_set(own, "language")
    files = [named_file(path, **(own if path == gold else language)) for path in predictions]
    if runs.are_meant(keys.get("kind"), [*files, named_file(gold)]):
        if given or column or key or train:
            raise InputError("A TREC run and its judgements have fixed columns. Name only files.")
        print(scores.printed(runs.score_rows(named_file(gold, **own), files), as_json, ()))
        return
    with offering(context):
        is_alone = predictions == [gold] and "tags" not in given
        if is_alone and (last := conlleval_columns(named_file(gold, **own))):
            given["tags"], column = last[0], column or last[1]
        wanted = read_gold(gold)
        wanted.check_for_empty_runs()
        training = list(read_gold(train).examples.values()) if train else []
    systems = []
    for file in files:
        try:
            matched = PredictionFile(wanted, file, column, key, training)
        except tuple(_REMEDIES) as error:
            raise InputError(f"{error} {_REMEDIES[type(error)]}") from None
        try:
            systems.append((str(file), matched.answers()))
        finally:  # How the rows were matched may explain an error too.
            say("\n".join(matched.notes))
    for caution in scores.seen_in_training(wanted, training, [file.path for file in files]):
        say(caution)
    rows = scores.score_rows(wanted.kind, list(wanted.examples.values()), systems, training)
    print(scores.printed(rows, as_json, wanted.kind.own_units))
