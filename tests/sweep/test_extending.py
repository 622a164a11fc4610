"""A folder that is extended holds what a single command would have left, from less work."""

import json
import math
import signal

import pytest

from harness import functions, load_results, run_sweep
from harness.sweep.folder.files import Folder
from harness.sweep.resuming import resume

HERE = ("cluster=inline", "tracking.enabled=false")
COUNTING = """
import os
from sklearn.linear_model import LinearRegression

class Counting(LinearRegression):
    def fit(self, X, y):
        with open(os.environ["TOY_DIARY"], "a") as diary:
            print(len(X), file=diary)
        return super().fit(X, y)
"""
LADDER = """
import os
from harness.sweep.protocol import Artifact, Task

class Ladder(Task):
    rungs: tuple[int, ...]
    axis = step = "rungs"

    def run(self):
        done = self.pieces()
        for rung in self.rungs:
            if str(rung) not in done:
                with open(os.environ["TOY_DIARY"], "a") as diary:
                    print(rung, file=diary)
                file = Artifact(f"{rung}.txt", b"x" * rung)
                done[str(rung)] = {"inverse": 1 / rung, "file": file}
            status = "unresolved" if 9 in self.rungs else "ok"
            yield {"rungs": rung, "status": status, **done[str(rung)]}
"""


def numbers(rows):
    return [{name: text for name, text in row.items() if name != "seconds"} for row in rows]


@pytest.fixture
def ladder(tracked_desk):
    (tracked_desk.plugins / "ladder.py").write_text(LADDER)
    (tracked_desk.plugins / "task/ladder.yaml").write_text("_target_: ladder.Ladder\nrungs: 1")
    return tracked_desk


def test_a_higher_degree_leaves_one_curve_and_a_lower_one_adds_nothing(desk):
    for degree in (2, 4):
        desk.sweep("task=powers", f"degree={degree}")
    assert "1 from earlier" in desk.sweep("task=powers", "degree=3")
    desk.sweep("task=powers", "degree=4", "out=once")
    assert numbers(desk.rows()) == numbers(desk.rows("once"))
    assert len([*desk.out.glob("superseded/*/cells/*.json")]) == 1


def test_finished_pieces_and_their_files_are_taken_over_and_the_old_run_is_marked(ladder):
    for rungs in ("1,4", "2"):
        ladder.sweep("task=ladder", f"rungs={rungs}", "tracking.enabled=true")
    assert ladder.diary() == [["1"], ["4"], ["2"]]
    rows = ladder.rows()
    assert [(row["rungs"], row["inverse"]) for row in rows] == [
        ("1", "1.0"),
        ("2", "0.5"),
        ("4", "0.25"),
    ]
    assert [(ladder.out / row["file"]).read_text() for row in rows] == ["x", "xx", "xxxx"]
    (parent,), children = ladder.runs()
    by_status = {run.data.tags["carleman.status"]: run for run in children}
    assert by_status["ok"].info.run_id == rows[0]["run_id"]
    assert by_status["superseded"].info.run_name.startswith("superseded: ")
    assert by_status["superseded"].data.tags["carleman.superseded_by"] == rows[0]["cell"]
    assert (parent.info.status, parent.info.run_name[:19]) == ("FINISHED", "task=ladder rungs=2")
    ladder.sweep("task=ladder", "tracking.enabled=true", "--fresh")
    runs = [run for some in ladder.runs() for run in some]
    assert sorted(run.info.run_name.startswith("superseded: ") for run in runs) == [0, 0, 1, 1, 1]


def test_a_cell_stays_until_its_extension_has_all_its_answers(ladder):
    ladder.sweep("task=ladder", "rungs=2")
    ladder.sweep("task=ladder", "rungs=0", code=1)
    assert "Keeping 1 smaller cell" in ladder.sweep("task=ladder", "rungs=9")
    assert [row["status"] for row in ladder.rows()] == ["ok", "failed", "unresolved", "unresolved"]
    # As if the driver had been killed between storing the new cell and setting the old one aside.
    folder, (old, failed, rough, _) = Folder(ladder.out), (row["cell"] for row in ladder.rows())
    folder.write_json("sweep.json", folder.manifest() | {"extending": {old: [failed]}})
    assert resume.give_way(folder) == [failed]
    assert [record.cell for record in folder.records()] == [old, rough]


def test_more_samples_and_trials_fit_only_what_is_new(desk):
    (desk.plugins / "counting.py").write_text(COUNTING)
    (desk.plugins / "learner").mkdir()
    (desk.plugins / "learner/counting.yaml").write_text("_target_: counting.Counting")
    problem = ("task=learning", "learner=counting", "function=relu", "test_samples=100")
    desk.sweep(*problem, "samples=20", "trials=2")
    desk.sweep(*problem, "samples=20,40", "trials=3")
    assert sorted(size for (size,) in desk.diary()) == ["20"] * 3 + ["40"] * 3
    desk.sweep(*problem, "samples=20,40", "trials=3", "out=once")
    assert numbers(desk.rows()) == numbers(desk.rows("once"))


def test_a_search_with_more_trials_replaces_one_that_visited_other_sizes(desk):
    search = ("task=learning", "measure.dim=2", "degree=1", "noise=0.1", "test_samples=500")
    sizes = []
    for trials in (4, 7):
        desk.sweep(*search, "samples=auto", "max_samples=500", f"trials={trials}")
        sizes.append({row["samples"] for row in desk.rows()})
    assert sizes[0] - sizes[1]
    assert {row["trials"] for row in desk.rows()} == {"7"}


def test_counts_of_trials_that_were_listed_together_stay_side_by_side(desk):
    problem = ("task=learning", "degree=1", "test_samples=100")
    desk.sweep(*problem, "samples=20", "trials=2,4")
    desk.sweep(*problem, "samples=40", "trials=4")
    rows = [(row["trials"], row["samples"]) for row in desk.rows()]
    assert rows == [("2", "20"), ("4", "20"), ("4", "40")]


@pytest.mark.parametrize("samples", [[30, 60], "auto"])
def test_a_curve_from_stored_trials_is_that_of_one_run(samples):
    from harness.learning import L1
    from harness.measures import Gaussian
    from harness.polynomials.storage import polynomial_json
    from harness.tasks.learning import Learning

    def curve(trials, done):
        keys = {"noise": 0.1, "noise_kind": "random", "sigma": 1, "test_samples": 200, "seed": 0}
        keys |= {"measure": Gaussian(dim=2), "function": functions.Sign(), "epsilon": 0.2}
        task = Learning(**keys, learner=L1(1), degree=1, samples=samples, trials=trials)
        return task._experiment.run(map, done)

    done = {}
    curve(2, done)
    extended, single = curve(4, json.loads(json.dumps(done))), curve(4, None)
    assert extended.rows() == single.rows()
    assert polynomial_json(extended.polynomial) == polynomial_json(single.polynomial)


def test_run_sweep_gives_the_table_and_leaves_the_caller_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    grid = ("function=abs", "measure.scale=1,3", "degree=0,1", "bounds=false")
    table = run_sweep(*grid, *HERE, zip=["measure.scale", "degree"])
    # E|X| = √(2/π) under the Gaussian, and |x| is even.
    expected = [scale * math.sqrt(1 - 2 / math.pi) for scale in (1, 3, 3)]
    assert table["residual"].tolist() == pytest.approx(expected, rel=1e-12)
    assert table.equals(load_results(table.attrs["out"]))
    assert "2 cells: 2 done" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) == handler


def test_run_sweep_raises_bad_input_and_warns_of_a_failed_cell(desk):
    here = (*HERE, f"out={desk.out}")
    with pytest.raises(ValueError, match="Did you mean 'degree'"):
        run_sweep("degre=4", *here)
    with pytest.warns(UserWarning, match="a cell failed"):
        table = run_sweep("task=trouble", "act=raise,behave", *here, config_dir=desk.plugins)
    assert table["status"].tolist() == ["failed", "ok"]


def test_a_cell_keeps_the_formulas_of_every_grid_that_reached_it(desk):
    desk.sweep("task=powers", "degree=2", "shape.scale=4")
    desk.sweep("task=powers", "degree=2", "shape.scale=2*${degree}")
    desk.sweep("task=powers", "degree=3", "shape.scale=4")
    (record,) = Folder(desk.out).records()
    assert (record.keys["degree"], record.formulas) == (3, [{}, {"shape.scale": "2*${degree}"}])
