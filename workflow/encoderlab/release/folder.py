"""Find the encoder that a user names, and write its folder for the Hub."""

from pathlib import Path

from encoderlab import files, outputs
from encoderlab.errors import InputError
from encoderlab.runs.pretraining import CURVE, ENCODERS, REPORT, PretrainingReport
from encoderlab.runs.table_index import TABLES

_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def find(name: Path, task: str | None) -> Path | None:
    """Return the folder of the encoder that a name or a path means. A table's name means none."""
    is_table = (TABLES / f"{name}.csv").is_file()
    for folder in [name] if is_table else [name, ENCODERS / name]:
        tasks = sorted(own.name for own in folder.glob("*") if _is_encoder(own))
        if task in tasks:
            return folder / str(task)
        if _is_encoder(folder):
            if task:
                raise InputError(f"{folder} is one encoder for all tasks. Leave --task out.")
            return folder
        if tasks and folder.absolute().parent.match(ENCODERS.as_posix()):
            remedy = f"Choose one with --task: {', '.join(tasks)}."
            raise InputError(f"{folder} has an encoder for each task. {remedy}")
    if not is_table and name.absolute().is_relative_to(ENCODERS.absolute()):
        raise InputError(f"{name} is no finished encoder. Build {ENCODERS}/NAME/config.json first.")
    return None


def export(encoder: Path, target: Path) -> list[str]:
    """Write the folder, whole or not at all, and return the notes that its user should read."""
    outputs.check(target, outputs.is_empty_folder)
    import transformers  # slow to import, like the rest

    from encoderlab.encoders.tokenization import load_tokenizer
    from encoderlab.nn.pretrained.loading import load_strict
    from encoderlab.pretrain.encoder import finish
    from encoderlab.release import card

    report = PretrainingReport.read(encoder / REPORT)
    model = load_strict(transformers.AutoModelForMaskedLM, encoder, encoder)
    tokenizer = load_tokenizer(encoder, encoder)
    with outputs.writing(target, outputs.is_empty_folder) as folder:
        for name in (*_MODEL_FILES, CURVE):
            files.copy(encoder / name, folder / name)
        finish(folder, model, tokenizer)  # A release before 0.4.0 has not done so.
        notes = card.write(folder, encoder, report, tokenizer.mask_token)
        for path in folder.iterdir():
            path.chmod((folder / card.CARD).stat().st_mode)  # safetensors makes its files private
    return notes


def _is_encoder(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (REPORT, CURVE, *_MODEL_FILES))
