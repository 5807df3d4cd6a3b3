"""Write the model card of a pretrained encoder. It names no path of the machine that made it."""

from pathlib import Path

import jinja2
import pandas as pd
import yaml
from matplotlib.ticker import EngFormatter

from encoderlab import files
from encoderlab.config.schema import Architecture
from encoderlab.encoders import traits
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.release.scores import scores_of
from encoderlab.report import figures
from encoderlab.runs.pretraining import CURVE, ENCODERS, VALIDATION, PretrainingReport, Validation
from encoderlab.text.wording import decimals_for, escape_markdown

CARD, PLOT = "README.md", "curve.png"
_LOSSES = {"loss": "Training loss", "held_out_loss": "Held-out loss"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("encoderlab.release", "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"markdown": escape_markdown, "count": "{:,}".format}
_TEMPLATES.filters["figure"] = lambda cell: f"{float(cell):.{max(2, decimals_for(float(cell)))}f}"


def write(folder: Path, encoder: Path, report: PretrainingReport, mask: str) -> list[str]:
    """Write the card and its plot. Return what the encoder's author has yet to do."""
    origin, config = report.provenance, traits.read_json(folder / "config.json")
    above = (x.parents[1] for x in encoder.resolve().parents if x.match(ENCODERS.as_posix()))
    scores = scores_of(origin.job, next(above, Path()))
    front_matter = {
        "library_name": "transformers",
        "pipeline_tag": "fill-mask",
        "tags": ["encoderlab"],
        "language": sorted(
            {corpus.language for corpus in report.corpora if corpus.language} - {"und"}
        ),
        "datasets": sorted({corpus.dataset for corpus in report.corpora if corpus.dataset}),
        "base_model": origin.encoder and origin.encoder.hub,
        "mask_token": mask,
    }
    # A base has decided the architecture, whatever these settings say.
    unused = set(Architecture.model_fields) if origin.encoder else set()
    training = report.settings.model_dump(exclude=unused, exclude_none=True)
    training |= {"data_sha256": origin.data, "encoderlab": origin.code.version}
    training |= {"hardware": origin.hardware, "processes": report.processes}
    if report.steps:
        _plot(folder / CURVE, folder / PLOT)
    validation = encoder / VALIDATION
    card = _TEMPLATES.get_template("card.md.jinja").render(
        front_matter=yaml.safe_dump({key: x for key, x in front_matter.items() if x}),
        name=origin.job.rpartition("-")[0],
        base=origin.encoder and _name(origin.encoder),
        report=report,
        config=config,
        max_length=traits.read_json(folder / "tokenizer_config.json")["model_max_length"],
        plot=PLOT,
        validation=Validation.read(validation) if validation.is_file() else None,
        scores=scores,
        recipes=dict.fromkeys((own.model, own.recipe) for own in scores if own.recipe),
        training=yaml.safe_dump(training, sort_keys=False, allow_unicode=True),
    )
    files.write_lines(folder / CARD, [card])
    notes = ["The card names no licence. Add one that its corpora and any base allow."]
    return notes + ["It has no scores, since no finished table has this encoder."] * (not scores)


def _name(base: EncoderFiles) -> str:
    return base.hub or ("another encoder of its project" if base.built else "a local encoder")


def _plot(curve: Path, path: Path) -> None:
    points = pd.read_csv(curve)
    with figures.styled():
        figure, [axes] = figures.canvas(1)
        for at, (column, title) in enumerate(_LOSSES.items()):
            own, look = points.dropna(subset=column), figures.look(at)
            axes.plot(own["tokens"], own[column], label=title, markevery=None if at else [], **look)
        axes.set(xlabel="Tokens read", ylabel="Loss for each masked token")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(frameon=False)
        figure.savefig(path, dpi=150, metadata={"Software": None})
