"""List the commands of `encoderlab`, and show an error that the user can fix as one message."""

import sys

import typer

from encoderlab import stopping
from encoderlab.cli import (
    bundle,
    export,
    init,
    pick,
    predict,
    prune,
    run,
    score,
    serve,
    status,
    verify,
)
from encoderlab.errors import explain

app = typer.Typer(
    help="From raw text to a comparison table of text encoders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("init")(init.command)
app.command("run", add_help_option=False, context_settings=run.ANY_ARGUMENTS)(run.command)
app.command("pick")(pick.command)
app.command("status")(status.command)
app.command("prune")(prune.command)
app.command("predict")(predict.command)
app.command("export")(export.command)
app.command("serve")(serve.command)
app.command("bundle")(bundle.command)
app.command("verify")(verify.command)
app.command("score")(score.command)


def main() -> None:
    try:
        with stopping.exiting_cleanly():
            app(prog_name="encoderlab")
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")
