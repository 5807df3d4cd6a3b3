"""Declare the commands and their options. Imports are late, so that each starts quickly."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from encoderlab import stopping
from encoderlab.errors import InputError, explain

app = typer.Typer(
    help="From raw text to a comparison table of text encoders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Directory = Annotated[
    Path, typer.Option("--directory", "-d", exists=True, file_okay=False, help="Holds results/.")
]
Run = Annotated[
    Path,
    typer.Argument(help="A table's name (its best model), a run's folder, or an export."),
]
Task = Annotated[str | None, typer.Option(help="Which of the table's tasks.")]
Model = Annotated[str | None, typer.Option(help="Which of the table's models.")]
Language = Annotated[str | None, typer.Option(help="A code such as zh, instead of a guess.")]
TextColumn = Annotated[str | None, typer.Option(help="The column of the text.")]
PairColumn = Annotated[str | None, typer.Option(help="The column of a second text.")]
TargetColumn = Annotated[str | None, typer.Option(help="The column of the targets.")]
LabelColumn = Annotated[
    str | None, typer.Option(help="The column of the label, the labels or the score.")
]
SpansColumn = Annotated[str | None, typer.Option(help="The column of spans with offsets.")]
AspectsColumn = Annotated[str | None, typer.Option(help="The column of the aspects.")]
TokensColumn = Annotated[str | None, typer.Option(help="The column of the tokens.")]
TagsColumn = Annotated[str | None, typer.Option(help="The column of the tokens' tags.")]
QuestionColumn = Annotated[str | None, typer.Option(help="The column of the question.")]
AnswersColumn = Annotated[str | None, typer.Option(help="The column of a question's answers.")]
SplitFiles = Annotated[list[str] | None, typer.Option(help="A file of this split; may repeat.")]
Kind = Annotated[str | None, typer.Option(help="The kind of task, such as classification.")]
Labels = Annotated[
    str | None, typer.Option(help="The names of the classes or tags, in order, with commas.")
]
Offsets = Annotated[
    str | None, typer.Option(help="How spans are counted: code-points, utf-16, crlf, inclusive.")
]
Format = Annotated[str | None, typer.Option(help="A format such as tsv, instead of a guess.")]
Encoding = Annotated[str | None, typer.Option(help="One such as cp1252, instead of a guess.")]
Header = Annotated[bool | None, typer.Option(help="Whether a first row names the columns.")]


@app.command()
def init(
    files: Annotated[
        list[str] | None,
        typer.Argument(help="Labelled texts: files in any format, a folder, or a Hub data set."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Instead of NAME.yaml; - prints it.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(help="A built-in benchmark such as glue-small, instead of files.")
    ] = None,
    encoder: Annotated[
        list[str] | None, typer.Option(help="A Hub model or a folder to compare; may repeat.")
    ] = None,
    train: SplitFiles = None,
    dev: SplitFiles = None,
    test: SplitFiles = None,
    subset: Annotated[str | None, typer.Option(help="The subset of a Hub data set.")] = None,
    kind: Kind = None,
    language: Language = None,
    text: TextColumn = None,
    pair: PairColumn = None,
    target: TargetColumn = None,
    label: LabelColumn = None,
    spans: SpansColumn = None,
    aspects: AspectsColumn = None,
    tokens: TokensColumn = None,
    tags: TagsColumn = None,
    question: QuestionColumn = None,
    answers: AnswersColumn = None,
    split: Annotated[
        str | None, typer.Option(help="The column that names each row's split.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="The column, such as the author, whose rows stay together.")
    ] = None,
    labels: Labels = None,
    offsets: Offsets = None,
    format: Format = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Write a config that compares suitable models on labelled files, or yours on a suite."""
    given = _columns(
        text,
        pair,
        target=target,
        label=label,
        spans=spans,
        aspects=aspects,
        tags=tags,
        answers=answers,
    )
    given |= _set(tokens=tokens, question=question, split=split, group=group)
    keys = _set(kind=kind, subset=subset, language=_language(language))
    keys |= _set(labels=_names(labels), offsets=_offsets(offsets))
    typed = _set(files=files, train=train, dev=dev, test=test)
    file_settings = _file_settings(language, format, encoding, header)
    if suite is None:
        from encoderlab.cli.init import from_files

        from_files.init(typed, given, keys, file_settings, encoder or [], output)
    elif typed or given or keys or file_settings:
        raise InputError(
            "A suite brings its own data, so --suite takes only --encoder and --output. Remove the "
            "files and their options, or remove --suite to compare encoders on your own files."
        )
    else:
        from encoderlab.cli.init import from_suite

        from_suite.init(suite, encoder or [], output)


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def run() -> None:
    """Run the workflow here, on all cores. Arguments go to Snakemake."""
    from encoderlab.cli.run import run

    run()


@app.command()
def status(
    table: Annotated[str, typer.Argument(help="Its name, or the path of one of its files.")],
    configfile: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="Instead of those that last built it."),
    ] = None,
    directory: Directory = Path(),
) -> None:
    """Show a table's finished, failed and pending cells, the scores so far and failures' logs."""
    from encoderlab.cli.status import report

    configfiles = [path.resolve() for path in configfile or []]
    os.chdir(directory)
    print("\n".join(report(table, configfiles)))


@app.command()
def prune(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show it.")] = False,
    directory: Directory = Path(),
) -> None:
    """Free the space of features and losing trials' weights. No table goes stale."""
    from encoderlab.cli.prune import prune

    os.chdir(directory)
    if not Path("results").is_dir():
        raise InputError("There is no results/ here. Name the folder that holds it with -d.")
    print("\n".join(prune(dry_run)))


@app.command()
def predict(
    run: Run,
    file: Annotated[str, typer.Argument(help="In any format, or one text a line; - is stdin.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv, .xlsx or .jsonl with your columns too."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    task: Task = None,
    model: Model = None,
    text: TextColumn = None,
    pair: PairColumn = None,
    question: QuestionColumn = None,
    tokens: TokensColumn = None,
    device: Annotated[
        str | None,
        typer.Option(help="cpu, cuda, cuda:1 or mps. By default, a GPU if there is one."),
    ] = None,
    format: Format = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Answer each row of a file, as JSON Lines on standard output or in a new file."""
    from encoderlab.cli.predict import predict

    predict(
        run,
        file,
        task,
        model,
        _columns(text, pair) | _set(question=question, tokens=tokens),
        device,
        _file_settings(None, format, encoding, header),
        output,
        probabilities,
    )


@app.command()
def export(
    run: Run,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    task: Task = None,
    model: Model = None,
) -> None:
    """Save a run's model, with its encoder and a model card, as a folder to hand over."""
    from encoderlab.inference import export, model_location

    notes = export.export(model_location.locate(run, task, model), folder)
    print(f"Wrote {folder}. Its README.md says how to use it.", *notes, sep="\n")


@app.command()
def bundle(
    table: Annotated[str, typer.Argument(help="Its name, or the path of one of its files.")],
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    directory: Directory = Path(),
) -> None:
    """Pack a table with its gold answers, predictions and provenance, and no texts or weights."""
    from encoderlab.cli.bundle import bundle

    file = file.absolute()
    os.chdir(directory)
    print("\n".join(bundle(table, file)))


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table's bundle.")],
    max_megabytes: Annotated[
        float | None, typer.Option(min=0, help="The most that it may unpack to, instead of 500.")
    ] = None,
) -> None:
    """Recompute a bundle's table from its gold answers and predictions, and fail if it differs."""
    from encoderlab.cli.verify import verify

    print("\n".join(verify(file, max_megabytes)))


@app.command()
def score(
    gold: Annotated[str, typer.Argument(help="Labelled texts, in any format.")],
    predictions: Annotated[list[str], typer.Argument(help="Several are tested against the best.")],
    column: Annotated[str | None, typer.Option(help="The column of the predictions.")] = None,
    key: Annotated[
        str | None, typer.Option("--id", help="The column that matches rows, instead of a guess.")
    ] = None,
    train: Annotated[
        str | None, typer.Option(help="For F1 on seen and unseen spans, and for its labels.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    language: Language = None,
    text: TextColumn = None,
    target: TargetColumn = None,
    label: LabelColumn = None,
    spans: SpansColumn = None,
    aspects: AspectsColumn = None,
    tokens: TokensColumn = None,
    tags: TagsColumn = None,
    question: QuestionColumn = None,
    answers: AnswersColumn = None,
    kind: Kind = None,
    labels: Labels = None,
    offsets: Offsets = None,
    format: Format = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Grade any system's predictions, with 95% intervals. File options are for the gold."""
    from encoderlab.cli import score
    from encoderlab.grading.gold import Gold, conlleval_columns
    from encoderlab.io.formats import named_file

    given = _columns(
        text,
        None,
        target=target,
        label=label,
        spans=spans,
        aspects=aspects,
        tags=tags,
        answers=answers,
    )
    given |= _set(tokens=tokens, question=question)
    own = _file_settings(language, format, encoding, header)
    keys = _set(kind=kind, labels=_names(labels), offsets=_offsets(offsets))
    files = [
        named_file(path, **(own if path == gold else _set(language=own.get("language"))))
        for path in predictions
    ]
    if predictions == [gold] and not tags and (last := conlleval_columns(named_file(gold, **own))):
        given["tags"], column = last[0], column or last[1]
    wanted = Gold(named_file(gold, **own), given, column, keys)
    seen = Gold(named_file(train, **own), given, column, keys) if train else None
    rows = score.score_files(wanted, files, column, seen, key)
    print(score.printed(rows, as_json, wanted.kind.own_units))


def _columns(text: str | None, pair: str | None, **answers: str | None) -> dict[str, str]:
    if len(named := [f"--{role}" for role, name in answers.items() if name]) > 1:
        raise InputError(f"A task has one kind of answer. Give one of {' and '.join(named)}.")
    columns = {"text": text, "text_pair": pair, **answers}
    return {role: name for role, name in columns.items() if name}


def _set(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [], "")}


def _names(listing: str | None) -> list[str]:
    return [name.strip() for name in (listing or "").split(",") if name.strip()]


def _offsets(listing: str | None) -> list[str]:
    from encoderlab.config import schema

    return [_choice("--offsets", name, get_args(schema.Offsets)) for name in _names(listing)]


def _choice(flag: str, name: str, valid: tuple[str, ...]) -> str:
    if name.lower() not in valid:
        raise InputError(f"{flag} cannot be '{name}'. Choose from: {', '.join(valid)}.")
    return name.lower()


def _file_settings(
    language: str | None, format: str | None, encoding: str | None, header: bool | None
) -> dict[str, Any]:
    from encoderlab.config import schema

    try:
        encoding = encoding and schema.encoding_name(encoding)
    except ValueError as problem:
        raise InputError(f"--encoding: {problem}.") from None
    format = format and _choice("--format", format, get_args(schema.Format))
    return _set(language=_language(language), format=format, encoding=encoding, header=header)


def _language(code: str | None) -> str | None:
    from encoderlab.config.schema import language_code

    try:
        return code and language_code(code)
    except ValueError as problem:
        raise InputError(f"--language: {problem}.") from None


def main() -> None:
    try:
        with stopping.exiting_cleanly():
            app(prog_name="encoderlab")
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")
