"""A task's text cleaning settings are saved with each model, which applies them in predicting."""

from encoderlab.files import Record

PREPARATION = "preparation.json"
WITHOUT_PREPARATION = (
    "This model does not clean texts, since it was saved without its task's preparation. If that "
    "task has 'clean: true', build its table again, which trains nothing, and export it anew."
)


class Preparation(Record):
    clean: bool = False
    boilerplate: list[str] = []
    trim: bool = False  # no training text starts with a space, as when cells were stripped
