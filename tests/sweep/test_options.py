"""What a `_target_` may be, and how it is read."""

import hydra
import pytest
from omegaconf import OmegaConf

from harness.sweep.config import hydra_private
from harness.sweep.config.catalog import PACKAGED
from harness.sweep.errors import InputError
from harness.sweep.plan import make_plan

FILES = {
    "fitting.py": """
from pathlib import Path
from typing import Annotated, Any, Literal
from pydantic import Field
from harness.parameters import Added
from harness.sweep.protocol import Task

class Fit(Task):
    model: Any
    table_file: Path | None = None
    sizes: tuple[int, ...] | Literal["auto"] = (1,)
    axis = "sizes"

class Model:
    def __init__(self, runs: Annotated[int, Field(ge=1)] = 3, scale: float = 1.0, *,
                 penalty: Added[float] = 0.0):
        self.runs = runs
""",
    "task/fit.yaml": "_target_: fitting.Fit\nmodel: own",
    "model/own.yaml": "_target_: fitting.Model\nruns: 3",
    "model/ridge.yaml": "_target_: sklearn.linear_model.Ridge\nalpha: 1.0",
    "model/scaled.yaml": """
_target_: sklearn.pipeline.make_pipeline
_args_:
  - _target_: sklearn.preprocessing.StandardScaler
  - {_target_: sklearn.linear_model.Ridge, alpha: 2}
""",
    "model/bagged.yaml": """
_target_: sklearn.ensemble.BaggingRegressor
estimator: {_target_: sklearn.linear_model.Ridge}
""",
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return lambda *words: make_plan(["task=fit", *words], [folder]).cells


def model_keys(cell):
    return {key[6:]: value for key, value in cell.keys.items() if key.startswith("model.")}


def test_any_parameter_of_an_estimator_is_swept_and_only_those_in_use_are_keys(cells):
    grid = cells("model=ridge", "model.fit_intercept=true,false")
    assert [*map(model_keys, grid)] == [{"alpha": 1}, {"alpha": 1, "fit_intercept": False}]
    assert grid[0].id == cells("model=ridge")[0].id
    assert grid[1].task.build().model.fit_intercept is False
    with pytest.raises(InputError, match=r"Did you mean 'model\.alpha'"):
        cells("model=ridge", "model.alfa=2")


def test_one_feature_is_not_all_of_them(cells):
    one, every = cells("model=bagged", "model.max_features=1,1.0")  # the default is 1.0
    assert [repr(cell.task.build().model.max_features) for cell in (one, every)] == ["1", "1.0"]
    assert len(cells("model=bagged", "model.max_samples=1,1.0", "model.max_features=1")) == 2


def test_estimators_nest_and_their_parameters_are_swept(cells):
    scaled = [cell.task.build().model for cell in cells("model=scaled", "model._args_.1.alpha=3,4")]
    assert [pipeline[-1].alpha for pipeline in scaled] == [3, 4]
    (cell,) = cells("model=bagged", "model.estimator.alpha=5")
    assert cell.task.build().model.estimator.alpha == 5


def test_an_override_cannot_name_a_target(cells):
    (cell,) = cells("model=bagged", "model.estimator={_target_:builtins.object}")
    assert cell.task.build().model.estimator == {"_target_": "builtins.object"}


def test_a_plain_class_of_the_group_is_validated_and_keyed_as_a_model_is(cells):
    (cell,) = cells("model.runs=3,3.0", "model.penalty=0")
    assert model_keys(cell) == {"runs": 3, "scale": 1}
    assert type(cell.task.build().model.runs) is int
    with pytest.raises(InputError, match=r"model\.runs=0: input should be greater"):
        cells("model.runs=0")


def test_a_word_for_the_whole_axis_merges_with_no_number(cells):
    assert [cell.keys["sizes"] for cell in cells("sizes=5,auto,2")] == [[2, 5], "auto"]


@pytest.mark.parametrize("name", ["é.csv", "a (1).csv", "k=v.csv", "Zoë's 表.csv"])
def test_any_key_that_takes_a_file_takes_any_name(cells, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for each in (name, "b.csv"):
        (tmp_path / each).write_text("1")
    for text in (f"{name},b.csv", f"choice({name},b.csv)"):
        grid = cells(f"table_file={text}")
        assert [cell.task.build().table_file.name for cell in grid] == [name, "b.csv"]


def test_hydras_private_names_compose_as_its_public_api_does():
    loader = hydra_private.loader_of([PACKAGED])
    with hydra.initialize_config_dir(str(PACKAGED), version_base="1.3"):
        for name in ("config", "cluster/job", "task/residual"):
            expected = OmegaConf.to_container(hydra.compose(name))
            assert hydra_private.compose(loader, name) == expected
