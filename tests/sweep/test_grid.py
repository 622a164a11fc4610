"""From overrides to cells."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sweep.config import overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.errors import InputError
from harness.sweep.jobs.request import JobRequest
from harness.sweep.plan import make_plan


@pytest.fixture
def cells(plan):
    return lambda *words: plan("task=powers", *words).cells


def values(cells, key):
    return [cell.keys.get(key) for cell in cells]


def test_cells_come_in_hydras_order_with_the_last_key_fastest(cells):
    grid = cells("shape=disc,polygon", "limit=7,8", "shape.scale=1,2")
    assert values(grid, "shape") == ["disc"] * 4 + ["polygon"] * 4
    assert values(grid, "limit") == [7, 7, 8, 8] * 2
    assert values(grid, "shape.scale") == [1, 2] * 4


def test_a_parameter_applies_to_the_options_that_have_it(cells):
    assert values(cells("shape=disc,polygon", "shape.sides=4,5"), "shape.sides") == [None, 4, 5]


def test_equal_cells_merge(cells):
    (cell,) = cells("shape.scale=1,1.0,1e0", "degree=8,16,4", "seed=1,2")
    assert cell.keys["degree"] == 16
    assert "seed" not in cell.keys
    assert len(cells("random=true", "seed=1,2,1")) == 2


def test_a_list_along_the_axis_is_one_curve_however_it_is_written(plan):
    spellings = ("counts=100,10", "counts=[10,100]", "counts=[100],[10,100]")
    assert len({cell.id for text in spellings for cell in plan("task=counts", text).cells}) == 1
    assert values(plan("task=counts", "counts=null,5").cells, "counts") == [None, [5]]


def test_identity_is_fixed_and_leaves_out_where_the_sweep_runs(cells):
    elsewhere = cells("cluster=inline", "timeout=5", "out=there", "tracking.enabled=false")
    # The first 15 digits of the SHA-256 of the text that docs/formats.md describes.
    assert cells()[0].id == elsewhere[0].id == "cb56878e37f62ff5"


def test_a_data_file_counts_by_name_and_bytes(cells, tmp_path):
    for folder, text in (("a", "1"), ("b", "1"), ("c", "2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "Ann's é(1).txt").write_text(text)
    a, b, c = (cells("shape=traced", f"shape.path={f}/Ann's é(1).txt")[0] for f in "abc")
    assert a.id == b.id != c.id
    assert a.keys["shape.path"] == str(tmp_path / "a/Ann's é(1).txt")


def test_ranges_step_in_decimal_and_leave_out_their_end(cells):
    assert values(cells("shape.scale=range(0.1,0.4,0.1)"), "shape.scale") == [0.1, 0.2, 0.3]
    assert values(cells("limit=range(6,0,-2)"), "limit") == [6, 4, 2]


def test_globs_and_inherited_defaults_reach_the_users_folder(cells):
    assert values(cells("shape=glob(*gon)"), "shape.sides") == [6, 3]


def test_a_glob_leaves_out_options_that_lack_a_required_parameter(plan):
    planned = plan("task=powers", "shape=glob(*ed)", "shape.name=n")
    assert values(planned.cells, "shape") == ["named"]
    assert "shape=traced is left out, since it needs shape.path." in planned.notes


def test_a_function_can_be_an_option(cells):
    assert cells("shape=square", "shape.side=3")[0].task.build().shape.size() == 9


def test_interpolation(cells):
    assert values(cells("limit=2,3", "shape.scale=${limit}"), "shape.scale") == [2, 3]


@pytest.mark.parametrize(
    ("words", "size"),
    [
        ([], 2),
        (["shape.base=polygon"], 3),
        (["shape.base.name=polygon", "shape.base.sides=4"], 8),
        (["shape.base={shape:named,name:polygon}"], 1),
        (["shape.base=named", "shape.base.name=polygon"], 1),
        (["shape.layers=[hexagon,{name:stack,base:{name:disc,scale:5}}]"], 13),
        (["shape.layers=[disc,disc]", "shape.layers.1.scale=10"], 13),
    ],
)
def test_nested_options_become_instances(cells, words, size):
    assert cells("shape=stack", *words)[0].task.build().shape.size() == size


def test_text_is_taken_as_typed(cells):
    named = ("shape=named", "shape.name=n")
    grid = cells(*named, "shape.formula=max(x,0)**2,'a,b',010,${x}")
    assert values(grid, "shape.formula") == ["max(x,0)**2", "a,b", "010", "${x}"]
    grid = cells(*named, "shape.columns=[größe (m), 2020,'a,b'],y")
    assert values(grid, "shape.columns") == [["größe (m)", "2020", "a,b"], "y"]
    (cell,) = cells("shape=stack", "shape.base={shape:named,name:n,formula:max(-x,1)**2,scale:2}")
    assert cell.keys["shape.base.formula"] == "max(-x,1)**2"


def test_a_lone_mark_is_a_value():
    words = ["x.decimal=,", "x.delimiter=\t", "y.delimiter=';'", "x.sheet=2024,2025"]
    assert [*overrides.parse(words, None).values()] == [[","], ["\t"], [";"], ["2024", "2025"]]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text("ab é/\\.~=?&:$*+-#1", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_paths_survive_the_parser(paths):
    assert overrides.parse([f"x.path={','.join(paths)}"], None) == {"x.path": paths}


def test_suites_include_suites_and_mix_tasks(plan):
    grid = plan("suite=mixed", "shape.scale=3").cells
    assert [cell.name for cell in grid] == [
        "powers disc(scale=3) degree=4",
        "powers polygon(scale=3, sides=5) degree=4",
        "counts counts=[10,20]",
    ]
    assert [cell.timeout for cell in grid] == [None, None, 30]
    assert len(plan("suite=mixed", "task=counts").cells) == 1
    assert len(plan("suite=small", "shape=disc").cells) == 1
    assert plan("suite=choice(small,mixed)").cells == plan("suite=small,mixed").cells


def test_a_key_of_another_task_is_dropped_with_a_note(plan):
    planned = plan("task=powers", "counts=1,2")
    assert len(planned.cells) == 1
    assert planned.notes == [
        "counts is left out, since no task in this grid reads it.",
        "Sizes are in metres.",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task=powerz", "unknown task 'powerz'. Did you mean 'powers'"),
        ("shape=Disc", "Did you mean 'disc'"),
        ("degre=3", "unknown key 'degre'. Did you mean 'degree'"),
        ("shape.sides=3", "no shape in this grid has it"),
        ("scale=3", "Did you mean 'shape.scale'"),
        ("shape.scael=3", "Did you mean 'shape.scale'"),
        ("shape=stack shape.layers=[{name:disc,scael:1}]", "Did you mean 'scale'"),
        ("shape=stack shape.layers=[disk]", "unknown shape 'disk'"),
        ("shape.scale=-1", "shape.scale=-1: input should be greater than 0"),
        ("shape.scale=nan", "finite"),
        ("degree=abc", "degree=abc: input should be a valid integer"),
        ("degree=2.5", "valid integer"),
        ("degree=true", "expected a number"),
        ("degree=13", "powers disc degree=13: degree 13 is unlucky"),
        ("degree=range(8,8)", "the grid is empty"),
        ("degree=", "the grid is empty"),
        ("degree=range(1,5,0)", "a step other than 0"),
        ("degree=interval(1,2)", "use range"),
        ("degree=[1", "cannot read"),
        ("degree=1,2 degree=3", "given twice"),
        ("degree", "not of the form key=value"),
        ("degree=${nothing}", "nothing"),
        ("shape=glob(zz*)", "matches nothing"),
        ("seed=range(2000) limit=range(2000)", "the limit is 1,000,000"),
        ("shape=named", "needs shape.name="),
        ("shape=traced shape.path=absent.csv", "absent.csv: No such file"),
        ("suite=smal", "Did you mean 'small'"),
        ("cluster=locale", "Did you mean 'local'"),
        ("cluster=local,inline", "takes one value"),
        ("cluster=existing", "needs cluster.address="),
        ("cluster.address=head:6379", "for cluster=local"),
        ("cluster.memory_per_cell=2", "give a unit"),
        ("timeout=0", "greater than 0"),
        ("tracking.enable=false", "Did you mean 'tracking.enabled'"),
    ],
)
def test_bad_input_is_named_in_one_line(cells, words, message):
    with pytest.raises(InputError, match=message) as refusal:
        cells(*words.split())
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- [suite=own.yaml]", "includes itself"),
        ("degree: 3", "must be a list of grids"),
        ("- [task=powers, degre=3]", "grid 1: unknown key 'degre'"),
        ("- [task=powers, out=there]", "give it on the command line"),
    ],
)
def test_a_bad_suite_is_refused(plan, text, message):
    Path("own.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        plan("suite=own.yaml")


def test_a_grid_that_names_no_task_has_the_default_one(plan):
    Path("own.yaml").write_text("- [degree=6]\n- [task=certificate, measure.dim=2]")
    for task in ("residual", "certificate"):
        assert [cell.task.option for cell in plan("suite=own.yaml", f"task={task}").cells] == [task]
    with pytest.raises(InputError, match="keeps only those of a suite's grids"):
        plan("suite=own.yaml", "task=learning")


def test_the_users_option_wins_and_their_own_config_yaml_is_left_alone(tmp_path):
    (tmp_path / "cluster").mkdir()
    shutil.copy(Catalog().file("cluster", "inline"), tmp_path / "cluster/local.yaml")
    (tmp_path / "config.yaml").write_text("learning_rate: 0.1")
    assert type(make_plan([], [tmp_path]).settings.cluster).__name__ == "Inline"


def test_the_quick_suite_can_be_planned():
    assert len(make_plan(["suite=quick"]).cells) == 15


def test_an_added_key_at_its_default_is_no_part_of_a_cell(plan):
    stack = ["task=powers", "shape=stack", "shape.layers=[disc]"]
    [plain] = plan(*stack).cells
    [spelt_out] = plan(*stack, "shape.colour=red", "shape.layers.0.colour=red").cells
    [changed] = plan(*stack, "shape.layers.0.colour=blue").cells
    assert plain.id == spelt_out.id != changed.id
    assert "colour" not in str(plain.keys)
    assert changed.task.build().shape.layers[0].colour == "blue"


def test_a_jobs_request_is_json_and_gives_the_same_plan_back(plan, tmp_path):
    (tmp_path / "é.txt").write_text("1")
    words = ["task=powers", "shape=stack", "shape.layers=[{name:traced,path:é.txt},disc]"]
    planned = plan(*words, "cluster=job", "cluster.address=head", "cluster.memory_per_cell=1GB")
    request = JobRequest(planned, True, tmp_path, "key")
    assert json.loads(request.to_json())
    assert JobRequest.from_json(request.to_json()) == request
