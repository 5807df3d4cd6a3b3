"""A caption says what was run. The user's own words come first and replace none of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from encoderlab.report.choices import chosen_points, further_tests
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import RunEntry, TableSpec, TaskColumn
from encoderlab.text.wording import counted

_MARKS = (
    "Best in bold, second underlined; ↓ is below the best in a paired test (p < 0.05, with "
    "Tukey's correction)"
)


def caption(
    spec: TableSpec, tasks: list[str], seq_len: int, runs: list[ScoredRun], sliced: bool
) -> str:
    """Return the caption for these tasks at one length. `runs` are those that did not fail."""
    columns = [task for task in spec.tasks if task.name in tasks]
    models = list({run.entry.model: run.entry for run in runs}.values())
    seeds = len(spec.table.seeds)
    kinds = [spec.kind_of(task) for task in tasks]
    scores = _shared((kind.scores_title for kind in kinds), "Scores")
    unit = _shared((kind.score_unit for kind in kinds), "")
    metric = _shared((kind.score_name for kind in kinds), "the selecting metric")
    lengths = {task.name: task.seq_len or seq_len for task in columns}
    each = ", ".join(f"{lengths[task.name]} for {task.title}" for task in columns)
    length = _shared(map(str, lengths.values()), each)
    planned = [run for run in spec.runs if run.seq_len == lengths.get(run.task)]
    published = [figure for run in planned for figure in run.published.values()]
    sentences = [
        spec.table.caption,
        f"{scores}{unit} on the {spec.table.split} split of "
        f"{', '.join(map(_sized, columns))} at length {length}",
        *dict.fromkeys(task.note for task in columns),
        *dict.fromkeys(kind.caption_note for kind in kinds),
        *further_tests(spec, columns),
        _sources(models),
        *_conventions(runs),
        *_recipes(models),
        *chosen_points(columns, runs),
        counted(seeds, "seed") + (", as mean ± standard deviation" if seeds > 1 else ""),
        f"CI: the 95% interval of {metric} over examples"
        + (", widened by the spread over seeds" if seeds > 1 else ", for this seed"),
        "Seen and unseen: F1 on spans whose text is and is not a span in training"
        if sliced
        else "",
        _cost(runs) if spec.table.cost and runs else None,
        _MARKS if len(models) > 1 else None,
        *(spec.studies if published else []),
        "† marks those that the study quotes" if any(f.quoted for f in published) else None,
    ]
    return _paragraph(sentences)


def sizes_caption(spec: TableSpec) -> str:
    notes = dict.fromkeys(task.note for task in spec.tasks)
    return _paragraph([spec.table.caption, "Examples in each split", *notes])


def _shared(words: Iterable[str], otherwise: str) -> str:
    """Return the wording that all of a table's kinds of task agree on."""
    first, *others = set(words)
    return otherwise if others else first


def _paragraph(sentences: list[str | None]) -> str:
    texts = (" ".join(text.split()) for text in sentences if text and text.strip())
    return " ".join(text if text[-1] in ".!?。！？" else text + "." for text in texts)


def _sized(task: TaskColumn) -> str:
    if not all(path.is_file() for path in task.splits.values()):
        return task.title
    sizes = " / ".join(f"{size:,}" for size in task.sizes().values())
    return f"{task.title} ({sizes} {' / '.join(task.splits)})"


def _sources(models: list[RunEntry]) -> str:
    users = _titles_by((run.source, run) for run in models)
    if len(users) == 1 < len(models):
        return f"All models: {models[0].source}"
    return "; ".join(f"{titles}: {source}" for source, titles in users.items())


def _conventions(runs: list[ScoredRun]) -> Iterator[str]:
    """Yield a sentence for each way in which encoders read a text unlike a plain BERT."""
    facts = []
    for run in runs:
        conventions = run.conventions
        if conventions.decoder:
            facts.append(("a decoder, which reads only leftwards", run.entry))
        if sentence := conventions.sentence:
            pooling = ", ".join(sentence.pooling)
            facts.append((f"its own sentence vector ({pooling} pooling)", run.entry))
        if conventions.prompt:
            facts.append((f'the prompt "{conventions.prompt}" before each text', run.entry))
    return (f"{titles}: {fact}" for fact, titles in _titles_by(facts).items())


def _recipes(models: list[RunEntry]) -> Iterator[str]:
    users = _titles_by((run.recipe, run) for run in models)
    for recipe, titles in users.items():
        subject = "Training" if len(users) == 1 else f"Training of {titles}"
        yield f"{subject}: {recipe}; the best on dev is kept"


def _titles_by(facts: Iterable[tuple[str | None, RunEntry]]) -> dict[str, str]:
    """Return the titles of the models of which each fact holds. A title may have a comma."""
    titles: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
    for fact, run in facts:
        titles[fact][run.model] = run.title
    return {fact: " / ".join(own.values()) for fact, own in titles.items() if fact}


def _cost(runs: list[ScoredRun]) -> str:
    neural = [run for run in runs if run.entry.recipe] or runs
    users = _titles_by((own.hardware, run.entry) for run in neural for own in run.trainings)
    machines = [f"{titles}: {name}" if len(users) > 1 else name for name, titles in users.items()]
    return (
        "Minutes: training one seed at the chosen rate, without any pretraining or a frozen "
        f"encoder's one pass over the text ({'; '.join(machines)})"
    )
