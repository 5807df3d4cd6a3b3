"""The last step: one table in each of its formats."""

from encoderlab.files import write_lines
from encoderlab.plan.table_jobs import Tabulate
from encoderlab.tables import cells, latex, layout, markdown


def tabulate(job: Tabulate) -> None:
    if job.table.layout == "sizes":
        frame = cells.sizes(job.tasks)
        grids = [layout.sizes_grid(job, frame)]
    else:
        frame = cells.cells(job.runs)
        grids = list(layout.grids(job, frame))
    write_lines(job.path("csv"), [cells.as_csv(frame)])
    write_lines(job.path("tex"), latex.render(grids))
    write_lines(job.path("md"), markdown.render(grids))
