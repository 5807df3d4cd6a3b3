"""`encoderlab run` starts Snakemake with the packaged workflow."""

import os
import re
import sys
from pathlib import Path

from encoderlab.errors import InputError
from encoderlab.home import HOME

ANY_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}
_SETS_CORES = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")
# With any other option, such as --dry-run or --dag, Snakemake's output may be what is wanted.
_OF_A_PLAIN_RUN = re.compile(
    r"(--(configfiles?|config|cores|jobs|directory|keep-going|resources|set-threads|set-resources"
    r"|forceall|forcerun|force|rerun-incomplete|snakefile)(=.*)?|-[CdkFRf]|-[cj](\d*|all))"
)
_HELP = """\
Usage: encoderlab run [TARGETS]... [OPTIONS]

  Build a config's tables. Finished work is kept, so the same command goes on after a stop.
  A target is a path such as results/tables/NAME.md. Name targets before the options.
  Without any, the tables under the config's 'default' are built.

Options:
  --configfile FILE...  Your config, such as the one that `encoderlab init` wrote.
  -n, --dry-run         List the jobs, and run none.
  -c, --cores N         Use this many cores, instead of all.
  -d, --directory DIR   Keep results/ in this folder.
  -k, --keep-going      Go on with the other jobs when one fails.
  --profile slurm       Send the jobs to a SLURM cluster.
  --show-log            Show Snakemake's own log, instead of a line of progress.
  -h, --help            Show this message and exit.

Any other option goes to Snakemake. `encoderlab run --snakemake-help` lists them all."""


def command() -> None:
    """Run the workflow here, on all cores. Arguments go to Snakemake."""
    refuse_windows()
    arguments = sys.argv[sys.argv.index("run") + 1 :]  # as typed: the parser would drop a --
    if {"-h", "--help"} & {*arguments}:
        print(_HELP)
        return
    arguments = ["--help" if word == "--snakemake-help" else word for word in arguments]
    if not all(_OF_A_PLAIN_RUN.fullmatch(word) for word in arguments if word.startswith("-")):
        os.execv(sys.executable, snakemake_command([x for x in arguments if x != "--show-log"]))
    sys.exit(quietly(arguments))


def refuse_windows() -> None:
    if sys.platform == "win32":
        raise InputError(
            "On Windows the pipeline needs WSL. Set it up with `wsl --install`, and install "
            "encoderlab there. `encoderlab predict` works without it."
        )


def quietly(arguments: list[str]) -> int:
    """Run Snakemake in this process, with a line of progress, and return its exit status."""
    from encoderlab.nn.fast_cpu import memory

    memory.tune()
    from encoderlab.pipeline.invocation.console import run_snakemake

    words = snakemake_command(arguments)
    return run_snakemake(words[words.index("snakemake") + 1 :])


def snakemake_command(arguments: list[str]) -> list[str]:
    """Return the command line. `--profile NAME` means the packaged one, unless NAME is a folder."""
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
