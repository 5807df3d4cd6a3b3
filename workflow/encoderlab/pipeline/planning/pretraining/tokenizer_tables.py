"""Plan the measurements of a table with `layout: tokenizers`."""

from collections.abc import Iterator

from encoderlab.config.schema import Table
from encoderlab.files import slug
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.pretraining.pairings import entries_behind
from encoderlab.pipeline.planning.pretraining.pretrained import PretrainedPlanner
from encoderlab.pipeline.stages.pretrained.validating import MeasureTokenizer
from encoderlab.report.spec import TokenizerCell


def tokenizer_cells(planner: PretrainedPlanner, name: str, table: Table) -> Iterator[TokenizerCell]:
    """Measure each tokenizer on a sample of each corpus, and on the dev texts of each task.

    A tokenizer that learns from a task's text meets the corpora as the first task has made it.
    """
    catalogue, first = planner.catalogue, next(iter(table.tasks), None)
    corpora = {own: planner.corpora.text(own) for own in table.corpora or []}
    texts = [
        (x, own.title, planner.corpora.sample(own).passages, None) for x, own in corpora.items()
    ]
    tasks = [
        (task, catalogue.tasks[task].title or task, planner.tasks.examples(task, "dev"), task)
        for task in table.tasks
    ]
    for tokenizer in table.tokenizers or []:
        entries = entries_behind(catalogue, tokenizer, ("tokenizers", "encoders"))
        learned = {
            x
            for own in entries
            if own.section == "tokenizers"
            for x in own.within(catalogue).corpora
        }
        for text, title, examples, task in [*texts, *tasks]:
            found = planner.checkpoint(tokenizer, f"tables.{name}.tokenizers", task or first, True)
            shown = found.hub or tokenizer
            job = MeasureTokenizer(name=slug(shown), tokenizer=found, examples=examples)
            yield TokenizerCell(
                tokenizer=tokenizer,
                title=shown,
                text=text,
                text_title=title,
                measurement=post(job).output,
                has_learned=not task and text in learned,
            )
