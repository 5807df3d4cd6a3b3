"""The commands and their options. Imports are late, so that each starts quickly."""

import os
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from encoderlab.errors import InputError, explain
from encoderlab.home import HOME

app = typer.Typer(
    help="From raw text to a comparison table of text encoders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_SETS_CORES = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")
Directory = Annotated[
    Path, typer.Option("--directory", "-d", exists=True, file_okay=False, help="Holds results/.")
]
Run = Annotated[
    Path,
    typer.Argument(help="A table's name (its best model on dev), a run's folder, or an export."),
]
Task = Annotated[str | None, typer.Option(help="Which of the table's tasks.")]
Model = Annotated[str | None, typer.Option(help="Which of the table's models.")]
Language = Annotated[str | None, typer.Option(help="A code such as zh, instead of a guess.")]
TextColumn = Annotated[str | None, typer.Option(help="The column of the text.")]
PairColumn = Annotated[str | None, typer.Option(help="The column of a second text.")]
TargetColumn = Annotated[str | None, typer.Option(help="The column of the targets.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column of the label.")]
SpansColumn = Annotated[str | None, typer.Option(help="The column of spans with offsets.")]
AspectsColumn = Annotated[str | None, typer.Option(help="The column of the aspects.")]


@app.command()
def init(
    files: Annotated[list[str], typer.Argument(help="Labelled texts, in any format.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Instead of NAME.yaml; - prints it.")
    ] = None,
    language: Language = None,
    text: TextColumn = None,
    pair: PairColumn = None,
    target: TargetColumn = None,
    label: LabelColumn = None,
    spans: SpansColumn = None,
    aspects: AspectsColumn = None,
) -> None:
    """Look at a file and write a config that compares suitable models on it."""
    import yaml

    from encoderlab.cli import init, init_config
    from encoderlab.config.validation import validate
    from encoderlab.files import write_lines

    given = _columns(text, pair, target=target, label=label, spans=spans, aspects=aspects)
    found = init.look(files, given, _language(language))
    catalogue = validate(yaml.safe_load((HOME / "config.yaml").read_bytes()))
    name = init_config.task_name(files, catalogue)
    lines, path = (
        list(init_config.config_lines(found, name, catalogue)),
        output or Path(f"{name}.yaml"),
    )
    if str(path) != "-" and path.exists():
        raise InputError(f"{path} exists. Delete it, or name another file with -o.")
    print("\n".join(lines))
    if str(path) != "-":
        write_lines(path, lines)
        print(
            f"\nWrote {path}. Check the columns above. Then:\n"
            f"  encoderlab run --configfile {shlex.quote(str(path))}\n"
            f"  encoderlab predict {shlex.quote(name)} FILE",
            file=sys.stderr,
        )


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def run() -> None:
    """Run the workflow in this folder, on all cores by default. Arguments go to Snakemake."""
    if sys.platform == "win32":
        raise InputError(
            "On Windows the pipeline needs WSL. Set it up with `wsl --install`, and install "
            "encoderlab there. `encoderlab predict` works without it."
        )
    arguments = sys.argv[sys.argv.index("run") + 1 :]  # as typed: the parser would drop a --
    os.execv(sys.executable, snakemake_command(arguments))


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
    task: Task = None,
    model: Model = None,
    text: TextColumn = None,
    pair: PairColumn = None,
    device: Annotated[
        str | None,
        typer.Option(help="cpu, cuda, cuda:1 or mps. By default, a GPU if there is one."),
    ] = None,
) -> None:
    """Answer each row of a file, as JSON Lines on standard output."""
    from encoderlab import memory
    from encoderlab.cli.predict import answer_file
    from encoderlab.inference.model_location import locate
    from encoderlab.inference.predictor import Predictor
    from encoderlab.io.survey import named_file

    memory.tune()
    with ExitStack() as stack:
        if file == "-":  # it is read twice
            folder = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            file = os.path.join(folder, "stdin")
            with open(file, "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        source, location = named_file(file, None), locate(run, task, model)
        predictor = Predictor.load(location, device)
        print(f"Model: {os.path.relpath(location.model)}", file=sys.stderr)
        source = source._replace(language=predictor.language, streamed=True)
        answer_file(predictor, source, _columns(text, pair))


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
) -> None:
    """Grade any system's predictions, with 95% intervals."""
    from encoderlab.cli import score
    from encoderlab.grading.gold import Gold
    from encoderlab.io.survey import named_file

    given = _columns(text, None, target=target, label=label, spans=spans, aspects=aspects)
    code = _language(language)
    wanted, seen = (
        Gold(named_file(path, code), given, code, column) if path else None
        for path in (gold, train)
    )
    assert wanted
    files = [named_file(path, code) for path in predictions]
    print(score.printed(score.grade(wanted, files, column, seen, key), as_json))


def _columns(text: str | None, pair: str | None, **answers: str | None) -> dict[str, str]:
    if len(named := [f"--{role}" for role, name in answers.items() if name]) > 1:
        raise InputError(f"A task has one kind of answer. Give one of {' and '.join(named)}.")
    return {
        role: name for role, name in {"text": text, "text_pair": pair, **answers}.items() if name
    }


def _language(code: str | None) -> str | None:
    from encoderlab.config.schema import language_code

    try:
        return code and language_code(code)
    except ValueError as problem:
        raise InputError(f"--language: {problem}.") from None


def snakemake_command(arguments: list[str]) -> list[str]:
    """`--profile slurm` means the packaged profile, unless there is such a folder here."""
    command = [sys.executable, "-P", "-m", "snakemake", f"--snakefile={HOME / 'Snakefile'}"]
    if not any(argument.startswith(_SETS_CORES) for argument in arguments):
        command.append("--cores=all")
    for before, argument in zip(["", *arguments], arguments, strict=False):
        flag = "--profile=" if argument.startswith("--profile=") else ""
        name = argument.removeprefix(flag)
        packaged = HOME / "profiles" / name.removeprefix("profiles/")
        is_own = (Path(name) / "config.yaml").is_file() if flag or before == "--profile" else True
        command.append(argument if is_own or not packaged.is_dir() else f"{flag}{packaged}")
    return command


def main() -> None:
    try:
        app(prog_name="encoderlab")
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")
