"""The details below a grid say what was run, and how each figure was found."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from encoderlab.kinds.base import Kind
from encoderlab.report.layout.caption import paragraph, shared
from encoderlab.report.layout.grid import Panel
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import RunEntry
from encoderlab.text.wording import grouped, listed


def details(panel: Panel) -> str:
    """Return the paragraph on a grid's data, models, training and statistics."""
    models = [run.entry for run in panel.runs]
    has_published = any(score.published is not None for score in panel.scores)
    sentences = [
        _sizes(panel),
        *_folds(panel),
        *_lengths(panel),
        *_further_tests(panel),
        *_metric_notes(panel),
        _sources(list({entry.model: entry for entry in models}.values())),
        *_conventions(panel.runs),
        *_recipes(panel),
        *_chosen_points(panel),
        *_ensemble_weights(panel),
        *_noise(panel),
        "Seen and unseen: F1 on spans whose text is and is not a span in training"
        if any(panel.is_sliced(task.name) for task in panel.tasks)
        else None,
        *_costs(panel),
        *(panel.spec.studies if has_published else []),
    ]
    return paragraph(sentences)


def _sizes(panel: Panel) -> str | None:
    gold = {run.entry.task: run.gold for run in panel.runs}
    sizes = [
        " / ".join(f"{len(examples):,}" for examples in gold[task.name].values())
        + (f" in {task.title}" if len(panel.tasks) > 1 else "")
        for task in panel.tasks
        if task.name in gold and not task.folds
    ]
    return f"Examples in {' / '.join(panel.runs[0].gold)}: {'; '.join(sizes)}" if sizes else None


def _folds(panel: Panel) -> Iterator[str]:
    split = panel.spec.table.split
    rows = {run.entry.task: len(run.gold[split]) for run in panel.runs if run.folds}
    for task in (task for task in panel.tasks if task.name in rows):
        examples = f"{rows[task.name]:,} examples of {task.title}"
        if split == "dev":
            yield f"The folds' dev rows are {examples}"
        else:
            yield (
                f"Each of the {examples} is tested once; a model that ran here was trained and "
                "chosen on the other folds"
            )
            if picked := max(run.picked for run in panel.runs if run.entry.task == task.name):
                yield f"{picked:,} further rows were picked for being hard, and are only trained on"


def _lengths(panel: Panel) -> Iterator[str]:
    tasks = grouped((task.length(panel.seq_len), task.title) for task in panel.tasks)
    if len(tasks) > 1:
        yield "Length: " + "; ".join(f"{x} for {listed(titles)}" for x, titles in tasks.items())


def _further_tests(panel: Panel) -> Iterator[str]:
    titles = {task.name: task.title for task in panel.spec.tasks}
    further = grouped((task.trained_on, task.title) for task in panel.tasks if task.trained_on)
    for name, own in further.items():
        yield f"{listed(own)}: the models that were trained and chosen on {titles.get(name, name)}"


def _metric_notes(panel: Panel) -> Iterator[str]:
    """Yield each kind's note on its metrics, with its tasks' titles unless it holds for all."""
    notes = ((_note(panel, panel.spec.kind_of(task.name)), task.title) for task in panel.tasks)
    for note, titles in grouped(notes).items():
        if note:
            yield note if len(titles) == len(panel.tasks) else f"{listed(titles)}: {note}"


def _note(panel: Panel, kind: Kind) -> str | None:
    """Return a kind's note, unless it names only metrics that the grid leaves out."""
    named = [heading for heading in kind.metrics.values() if heading in (kind.caption_note or "")]
    is_shown = panel.spec.table.layout != "tasks-across" or kind.score_name in named or not named
    return kind.caption_note if is_shown else None


def _noise(panel: Panel) -> Iterator[str]:
    spec = panel.spec
    seeds = "widened by the spread over seeds" if len(spec.table.seeds) > 1 else "for this seed"
    if panel.averages:
        yield "Average: the mean of the tasks' leading metrics, for models that finished them all"
    if spec.table.layout != "tasks-across":
        names = (spec.kind_of(task.name).score_name for task in panel.tasks)
        is_each = spec.table.layout == "replications"
        metric = "a row's metric" if is_each else shared(names, "the leading metric")
        yield f"CI: the 95% interval of {metric} over examples, {seeds}"
    elif panel.averages:
        yield f"CI: its 95% interval over the examples of these tasks, {seeds}"
    if any(run.data.groups.firsts.get(run.split) for run in panel.runs):
        yield "Examples of one group, or with a text in common, are resampled together"
    if panel.compares_models:
        yield "The paired test has Tukey's correction for the number of models"


def _sources(models: list[RunEntry]) -> str:
    users = _titles_by((run.source, run) for run in models)
    if len(users) == 1 < len(models):
        return f"All models: {models[0].source}"
    return "; ".join(f"{titles}: {source}" for source, titles in users.items())


def _conventions(runs: list[ScoredRun]) -> Iterator[str]:
    """Yield a sentence for each way in which encoders read a text unlike a plain BERT."""
    facts = []
    for run in runs:
        conventions, searches = run.conventions, run.kind.searches
        if conventions.decoder:
            facts.append(("a decoder, which reads only leftwards", run.entry))
        if sentence := conventions.sentence:
            pooling = ", ".join(sentence.pooling)
            vector = "one vector a text" if run.is_probe or searches else "its own sentence vector"
            facts.append((f"{vector} ({pooling} pooling)", run.entry))
        prompts = {"query" if searches else "text": conventions.prompt}
        for noun, prompt in (prompts | {"document": conventions.document_prompt}).items():
            if prompt:
                facts.append((f'the prompt "{prompt}" before each {noun}', run.entry))
    return (f"{titles}: {fact}" for fact, titles in _titles_by(facts).items())


def _recipes(panel: Panel) -> Iterator[str]:
    """Yield each recipe, with its models and its tasks unless it holds for all of them."""
    trained = [run.entry for run in panel.runs if run.entry.recipe]
    users = _titles_by((run.recipe, run) for run in trained)
    chosen = {run.entry.recipe for run in panel.runs if run.entry.recipe and not run.is_probe}
    if len(users) == 1 or not panel.spec.table.per_task:
        for recipe, titles in users.items():
            subject = "Training" if len(users) == 1 else f"Training of {titles}"
            yield f"{subject}: {recipe}" + ("; the best on dev is kept" if recipe in chosen else "")
        return
    for recipe, titles in users.items():
        names = {run.task for run in trained if run.recipe == recipe}
        is_all = all(run.recipe == recipe for run in trained if run.task in names)
        tasks = listed([task.title for task in panel.tasks if task.name in names])
        yield f"Training {'' if is_all else f'of {titles} '}on {tasks}: {recipe}"
    if chosen:
        yield "The best on dev is kept"


def _chosen_points(panel: Panel) -> Iterator[str]:
    """Yield a sentence for each task on which more than the learning rate was searched."""
    for task in panel.tasks:
        own = [run for run in panel.runs if run.entry.task == task.name and run.selection.settings]
        if own and task.trained_on not in {other.name for other in panel.tasks}:
            points = "; ".join(f"{run.entry.title} ({run.selection.described()})" for run in own)
            yield f"Chosen on the dev split of {task.title}: {points}"


def _ensemble_weights(panel: Panel) -> Iterator[str]:
    tasks = {task.name: f" on {task.title}" for task in panel.tasks if len(panel.tasks) > 1}
    for run in panel.runs:
        seeds, titles = run.records.provenance.settings.get("weights"), run.entry.member_titles
        if seeds and not run.selection.trained_on:
            names = sorted({name for own in seeds for name in own})
            means = (f"{titles[x]} {fmean(own.get(x, 0) for own in seeds):.2f}" for x in names)
            subject = "Mean weights" if len(seeds) > 1 else "Weights"
            subject += f" in {run.entry.title}{tasks.get(run.entry.task, '')}"
            yield f"{subject}: {', '.join(means)}"


def _titles_by(facts: Iterable[tuple[str | None, RunEntry]]) -> dict[str, str]:
    """Return the titles of the models of which each fact holds. A title may have a comma."""
    models = grouped((fact, (run.model, run.title)) for fact, run in facts if fact)
    return {fact: " / ".join(dict(own).values()) for fact, own in models.items()}


def _costs(panel: Panel) -> Iterator[str]:
    table, runs = panel.spec.table, panel.runs
    is_overall = table.layout == "tasks-across" and len(panel.tasks) > 1
    if "parameters" in table.shown:
        over = ", in the largest of a row's models" if is_overall else ""
        yield f"Parameters: all weights, frozen ones too{over}"
    if timed := [(run.speed.hardware, run.entry) for run in runs if run.speed]:
        over = ", as the harmonic mean over tasks" if is_overall else ""
        yield (
            "Texts/s: predicting dev texts in batches, with tokenizing and after a warm-up"
            f"{over} ({_machines(timed)})"
        )
    if table.cost and runs:
        neural = [run for run in runs if run.entry.recipe] or runs
        machines = _machines((own.hardware, run.entry) for run in neural for own in run.trainings)
        over = ", summed over tasks" if is_overall else ""
        yield (
            f"Minutes: training one seed at the chosen rate{over}, without any pretraining or a "
            f"frozen encoder's one pass over the text ({machines})"
        )
        if any("weights" in run.records.provenance.settings for run in runs):
            yield "An ensemble's minutes are its chosen members', plus the time to choose them"
        if any(run.is_probe or run.folds for run in runs):
            yield "That pass does count for a probe and with folds, where all fits are summed"


def _machines(used: Iterable[tuple[str, RunEntry]]) -> str:
    users = _titles_by(used)
    return "; ".join(f"{titles}: {x}" if len(users) > 1 else x for x, titles in users.items())
