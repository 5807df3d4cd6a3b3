"""Plan what a table says of the vectors, tokenizers and encoders that were pretrained for it."""

from encoderlab import methods
from encoderlab.pipeline.planning.pretraining.pairings import entries_of_model
from encoderlab.pipeline.planning.pretraining.pretrained import PretrainedPlanner
from encoderlab.report.spec import PretrainedSource, TaskColumn


def pretrained_sources(
    planner: PretrainedPlanner, model: str, column: TaskColumn
) -> list[PretrainedSource]:
    """Return each entry behind a model, with the search of its corpora for the task's texts."""
    task, needs = column.trained_on or column.name, methods.of(planner.catalogue, model).needs
    scored = ["test"] if column.trained_on else ["dev", "test"]
    splits = {str(split): path for split, path in column.splits.items() if split in scored}
    found = []
    for name in entries_of_model(planner.catalogue, model, task):
        searches = planner.corpora.searches(planner.learned(name, task), splits)
        source = PretrainedSource(section=name.section, name=name.name, searches=searches)
        if name.section == "encoders":
            job, is_read = planner.encoder(name.name, task), name.name == needs.encoder
            own = {"report": job.output, "validation": planner.validation(name.name, job, task)}
            own_row = {"is_read": is_read, "snapshot": needs.snapshot if is_read else None}
            found.append(source.model_copy(update=own | own_row))
        elif searches:
            found.append(source)
    return found
