"""The commands and their options. Imports are late, so that each starts quickly."""

import os
import sys
from pathlib import Path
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


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def run() -> None:
    """Run the workflow in this folder, on all cores by default. Arguments go to Snakemake."""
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
    from encoderlab.cli.pruning import prune

    os.chdir(directory)
    if not Path("results").is_dir():
        raise InputError("There is no results/ here. Name the folder that holds it with -d.")
    print("\n".join(prune(dry_run)))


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
    except (InputError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
