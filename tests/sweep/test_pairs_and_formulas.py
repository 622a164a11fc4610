"""Keys that are paired, numbers that are formulas, and paths that are globs."""

import math
from fractions import Fraction

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sweep.config import arithmetic
from harness.sweep.errors import InputError


def values(plan, *keys):
    return [tuple(cell.keys[key] for key in keys) for cell in plan.cells]


def test_paired_keys_vary_together_and_cross_the_others(plan):
    grid = ("function=cos", "measure.scale=1,2", "epsilon=0.1,0.2", "function.omega=5,6")
    made = plan(*grid, "--zip", "function.omega,measure.scale")
    expected = [(1, 5, 0.1), (1, 5, 0.2), (2, 6, 0.1), (2, 6, 0.2)]
    assert values(made, "measure.scale", "function.omega", "epsilon") == expected
    assert "--zip function.omega,measure.scale" in made.command


@pytest.mark.parametrize(
    "grid",
    [
        '- [measure.scale=1,2, degree=4,8, --zip, "measure.scale,degree"]',
        "- [--zip measure.scale,degree, measure.scale=1,2, degree=4,8]",
        "- measure.scale=1,2 degree=4,8 --zip measure.scale,degree",
        "- - measure.scale=1,2\n  - degree=4,8\n  - --zip=measure.scale,degree",
    ],
)
def test_a_suite_pairs_keys_until_one_is_replaced(plan, tmp_path, grid):
    (tmp_path / "pairs.yaml").write_text(grid)
    assert values(plan("suite=pairs.yaml"), "measure.scale", "degree") == [(1, 4), (2, 8)]
    replaced = plan("suite=pairs.yaml", "degree=3")
    assert values(replaced, "measure.scale", "degree") == [(1, 3), (2, 3)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("seed=1,2 degree=1,2,3 --zip seed,degree", "seed has 2 values, degree has 3 values"),
        ("seed=1,2 degree=1,2 --zip seed,degre", "Did you mean 'degree'"),
        ("seed=1,2 --zip seed", "two or more keys"),
        ("task=residual,rates seed=1,2 --zip task,seed", "cannot pair task"),
        ("seed=1 degree=1 epsilon=1 --zip seed,degree --zip seed,epsilon", "in two --zip lists"),
        ("measure.scale=1/sqr(${measure.dim})", "measure.scale: .* Did you mean 'sqrt'"),
        ("measure.scale=1/sqrt(measure.dim)", r"write a key as \$\{measure.dim\}"),
        ("measure.scale=1/(${measure.dim}-1)", "divides by zero"),
        ("measure.scale=2*${measure.scale}", "Recursive"),
        ("measure.scale=2*${precision}", "holds no number"),
        ("measure.scale=9**9**9", "has no value"),
        ("measure.scale=0.1**400", "outside the range of floats"),
        ("degree=${measure.dim}/2", "degree=0.5"),
        ("measure=data measure.path=none*.csv", "no file matches"),
        ("+experiment=mine", "suite=NAME"),
        ("hydra.sweep.dir=here", "out=FOLDER"),
    ],
)
def test_bad_input_names_its_cause(plan, words, cause):
    with pytest.raises(InputError, match=cause):
        plan(*words.split())


def test_a_formula_gives_the_cell_that_its_value_gives(plan):
    grid = ("function=smoothed_sign", "measure.dim=4,25")
    made = plan(*grid, "function.sigma=1/sqrt(${measure.dim})", "degree=2*${measure.dim}")
    typed = ("function.sigma=0.5,0.2", "degree=8,50", "--zip=measure.dim,function.sigma,degree")
    assert [cell.id for cell in made.cells] == [cell.id for cell in plan(*grid, *typed).cells]


def test_formulas_sweep_nest_and_take_values_and_not_their_text(plan):
    made = plan(
        "measure.loc=-3",
        "measure.scale=${measure.loc}^2,max(1,2),7",
        "function={name:cos,omega:2*pi/${measure.scale}}",
    )
    expected = [(scale, 2 * math.pi / scale) for scale in (9, 2, 7)]
    assert values(made, "measure.scale", "function.omega") == expected


def test_text_that_looks_like_a_formula_stays_text(plan):
    made = plan("task=powers", "shape=named", "shape.name=1-2,pi", "shape.formula=2*${seed}")
    assert values(made, "shape.name", "shape.formula") == [
        ("1-2", "2*${seed}"),
        ("pi", "2*${seed}"),
    ]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(tenths=st.integers(-99, 99), count=st.integers(1, 1000))
def test_decimals_are_exact_until_the_end(tenths, count):
    exact = Fraction(tenths * count, 10)
    assert arithmetic.value_of("ceil(_0*_1)", tenths / 10, count) == math.ceil(exact)
    assert arithmetic.value_of("_0*_1", tenths / 10, count) == float(exact)


def test_rounding_does_not_cost_a_whole_number():
    assert arithmetic.value_of("floor(log(_0, 10)) + ceil(_0^(1/3)) + floor(_0^(1/3))", 1000) == 23
    assert arithmetic.value_of("log(_0, 10)//1 + _0^(1/3)//2 + log(_0, 10)%1", 1000) == 8
    assert arithmetic.value_of("-7//2 + -7%4 + 7.5%2", 0) == -4 + 1 + 1.5


@pytest.mark.parametrize(
    "measure",
    [
        ("measure=product", "measure.components=[gaussian,laplace,gaussian,laplace]"),
        ("measure=linear", "measure.matrix=[[1,0],[0,1],[1,1],[1,2]]"),
        ("measure=gaussian", "measure.scale=[1,2,3,4]"),
    ],
    ids=lambda words: words[0],
)
def test_the_dimension_in_a_formula_is_the_true_one(plan, measure):
    (cell,) = plan(*measure, "function=cos", "function.omega=1/sqrt(${measure.dim})").cells
    (typed,) = plan(*measure, "function=cos", "function.omega=0.5").cells
    assert cell.id == typed.id


def test_a_glob_gives_its_files_by_their_numbers(plan, tmp_path):
    for name in ("layer10.csv", "layer2.csv", "other.csv", "[l]ayer2.csv"):
        (tmp_path / name).write_text("x\n1\n2\n3\n")
    (tmp_path / "layer3.csv").mkdir()
    grid = ("measure=data", "degree=1", "measure.guard=[-5,5],[-7,7]")
    for pattern in ("layer*.csv", "glob(layer*.csv)", f"{tmp_path}/**/layer*.csv"):
        made = plan(*grid, f"measure.path={pattern}", "--zip=measure.path,measure.guard")
        expected = [(f"{tmp_path}/layer2.csv", [-5, 5]), (f"{tmp_path}/layer10.csv", [-7, 7])]
        assert values(made, "measure.path", "measure.guard") == expected
    literal = plan("measure=data", "degree=1", "measure.path=[l]ayer2.csv")
    assert values(literal, "measure.path") == [(f"{tmp_path}/[l]ayer2.csv",)]


def test_cfg_job_prints_the_resolved_cells_and_runs_nothing(capsys, tmp_path, monkeypatch):
    from harness.cli import main

    monkeypatch.chdir(tmp_path)
    assert main(["sweep", "measure.scale=1/4,2", "--cfg", "job", "--resolve"]) == 0
    cells = yaml.safe_load(capsys.readouterr().out)["cells"]
    assert [cell["measure.scale"] for cell in cells] == [0.25, 2]
    assert not [*tmp_path.iterdir()]
