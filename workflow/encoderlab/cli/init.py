"""`encoderlab init` writes a short, commented config, for a user's files or for a suite."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument, Context, Option

from encoderlab import outputs
from encoderlab.cli import options
from encoderlab.cli.offers import offering
from encoderlab.cli.options import COLUMNS, FILE, VALUES, Options
from encoderlab.errors import InputError, Undecided

SplitFiles = Annotated[list[str] | None, Option(help="A file of this split; may repeat.")]


@options.shared("kind", "language", *COLUMNS, "split", "group", *VALUES, *FILE)
def command(
    context: Context,
    files: Annotated[
        list[str] | None,
        Argument(help="Labelled texts or a Hub data set. With --labels, plain texts will do."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Instead of NAME.yaml; - prints it.")
    ] = None,
    suite: Annotated[
        str | None, Option(help="A built-in benchmark such as glue-small, instead of files.")
    ] = None,
    encoder: Annotated[
        list[str] | None, Option(help="A Hub model or a folder to compare; may repeat.")
    ] = None,
    train: SplitFiles = None,
    dev: SplitFiles = None,
    test: SplitFiles = None,
    unlabelled: Annotated[
        list[str] | None, Option(help="A file of further texts without answers; may repeat.")
    ] = None,
    subset: Annotated[str | None, Option(help="The subset of a Hub data set.")] = None,
    **reading: Any,
) -> None:
    """Write a config that compares suitable models on labelled files, or yours on a suite."""
    if suite is None:
        _from_files(context, encoder or [], output)
    elif options.are_set(
        context.params, "files", "train", "dev", "test", "unlabelled", "subset", *reading
    ):
        raise InputError(
            "A suite brings its own data, so --suite takes only --encoder and --output. Remove the "
            "files and their options, or remove --suite to compare encoders on your own files."
        )
    else:
        from encoderlab.drafting import config_lines
        from encoderlab.progress import say

        lines = list(config_lines.for_suite(suite, encoder or []))
        _publish(lines, path := _free_path(suite, output))
        if path:
            say(f"\nWrote {path}. Then:\n  encoderlab run --configfile {shlex.quote(str(path))}")


def _from_files(context: Context, encoders: list[str], output: Path | None) -> None:
    from encoderlab.drafting import built_ins, comparison, config_lines, preview, retrieval
    from encoderlab.drafting.detection import searches
    from encoderlab.drafting.draft import Draft, draft
    from encoderlab.drafting.durations import Machine
    from encoderlab.drafting.sources import Sources, is_hub_name
    from encoderlab.drafting.unlabelled import add_texts, draft_from_names
    from encoderlab.pipeline.resources import gpus
    from encoderlab.progress import say

    named = built_ins.named_encoders(encoders)
    typed = options.are_set(context.params, "files", "train", "dev", "test")
    paths = [path for own in typed.values() for path in own]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sources = Sources({}, Path(scratch), subset=context.params["subset"])
        if len(typed.get("files", [])) == 1 and (sources.subset or is_hub_name(paths[0])):
            sources.dataset, paths = paths[0], [paths[0].partition("@")[0]]
        path = _free_path(name := built_ins.task_name(paths), output)

        def drafted(own: Options) -> Draft:
            sources.settings = options.file_settings(own)
            given, keys = options.columns(own), options.task_keys(own)
            if searching := retrieval.draft_retrieval(sources, typed, given, keys):
                if context.params["unlabelled"]:
                    raise InputError("Retrieval has no use for --unlabelled. Remove it.")
                return searching
            try:
                found = draft(sources, typed, given, keys)
            except InputError as error:
                may_search = "kind" not in keys and retrieval.has_questions(sources, typed)
                if isinstance(error, Undecided) and may_search:
                    error.choices.append(searches.CHOICE)
                if typed.keys() != {"files"}:  # Files that are named as splits must have answers.
                    raise
                if not (from_names := draft_from_names(sources, paths, given, keys)):
                    raise
                found = from_names
            if further := context.params["unlabelled"]:
                add_texts(
                    found,
                    Sources({}, Path(scratch)),
                    [*([] if found.examples else paths), *further],
                )
            return found

        with offering(context, lambda own: drafted(own).digest):
            found = drafted(context.params)
    found.notes += retrieval.hints(found)
    if found.unlabelled:
        found.suggest(iter([("reviewed", f"{name}-reviewed", "the sheets that `pick` writes")]))
    choose = retrieval.choose if found.document_count else comparison.choose
    chosen = choose(found, name, named, Machine.here(has_gpu=bool(gpus.visible())))
    _publish(list(config_lines.for_task(found, name, chosen)), path)
    say(f"\n{preview.as_read(found)}")
    if path:
        say(f"\nWrote {path}. Check the examples above. Then:")
        say(f"  encoderlab run --configfile {shlex.quote(str(path))}")
        say(f"  encoderlab predict {shlex.quote(name)} FILE")
        if found.unlabelled:
            say(f"  encoderlab pick {shlex.quote(name)}")


def _free_path(name: str, output: Path | None) -> Path | None:
    """Return the free path at which a config will be saved, or None if `output` is -."""
    if str(path := output or Path(f"{name}.yaml")) == "-":
        return None
    outputs.check(path)
    return path


def _publish(lines: list[str], path: Path | None) -> None:
    """Print a config, and save it if there is a path."""
    print("\n".join(lines), flush=True)
    if path:
        with outputs.writing(path) as scratch:
            scratch.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="")
