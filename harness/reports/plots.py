"""The figures that a sweep leaves in `OUT/plots/`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from harness.figures import Chart
from harness.reports.charts import MOST_CELLS, task_figures
from harness.sweep.cell import locate
from harness.sweep.declaration import declaration_of, draws_its_own
from harness.sweep.errors import one_line
from harness.sweep.folder.files import Folder
from harness.sweep.folder.record import Record

MOST_ROWS = 200_000


def draw_plots(folder: Folder, targets: Mapping[str, str]) -> list[str]:
    """Save the figures of each task, given by name and `_target_`; return what went wrong."""
    tasks = {name: locate(target) for name, target in targets.items()}
    manifest = folder.manifest() or {}
    declared = {name: declaration_of(task) for name, task in tasks.items()}
    drawing = {name for name, task in tasks.items() if declared[name].plots or draws_its_own(task)}
    cells: dict[str, list[Record]] = defaultdict(list)
    problems, rows = {}, Counter[str]()
    for record in folder.records() if drawing else ():
        task = record.task
        if task not in drawing or record.failed:
            continue
        if len(cells[task]) < MOST_CELLS and rows[task] < MOST_ROWS:
            cells[task].append(record)
            rows[task] += len(record.statuses)
        else:
            problems[task] = f"Plots of {task} show its first {len(cells[task]):,} cells."
    for task, alike in cells.items():
        from harness.figures.drawing import saved

        try:
            for name, each in task_figures(
                declared[task], tasks[task], alike, manifest, folder.path
            ):
                figure = each.figure() if isinstance(each, Chart) else each
                folder.write(f"plots/{Path(name).name}.png", saved(figure, "png"))
        except Exception as error:  # the numbers are safe, whatever a task's drawing raises
            problems[task] = f"The plots of {task} are incomplete: {one_line(error)}"
    return list(problems.values())
