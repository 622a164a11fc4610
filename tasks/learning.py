"""task=learning: a learner's risk against the number of samples."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from harness.functions import Target
from harness.functions.target import source_for
from harness.learning import BaseLearner, experiment
from harness.learning.base import Degree
from harness.learning.intervals import CONFIDENCE
from harness.learning.learners.estimators import as_learner
from harness.learning.problem import NoiseKind
from harness.measures import GivenMeasure
from harness.parameters import Added
from harness.polynomials import Polynomial
from harness.polynomials.storage import polynomial_json
from harness.sweep.protocol import Artifact, File, Integer, Real, Row, Task, Text, Truth

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.figures import Chart


class Learning(Task):
    """A learner's risk on fresh data, against the number of samples that it is given."""

    measure: GivenMeasure
    function: Target
    learner: BaseLearner
    degree: Degree
    samples: experiment.Samples
    noise: experiment.Noise
    noise_kind: NoiseKind
    sigma: NonNegativeFloat
    trials: experiment.TrialCount
    test_samples: experiment.TestSamples
    epsilon: PositiveFloat
    seed: NonNegativeInt
    target: Added[experiment.TargetRisk] = "baseline"
    max_samples: Added[experiment.Size] = experiment.MAX_SAMPLES

    axis = step = "samples"
    repeats = "trials"
    columns = (
        Integer("samples", log=True),
        Real(
            "risk",
            meaning="The mean loss on fresh data, over the trials that gave a predictor.",
            better="less",
            interval=("risk_low", "risk_high"),
            level=CONFIDENCE,
            beside=("baseline", "optimum", "floor", "guarantee"),
            standard_error="risk_se",
            trials="risk_trials",
            mean_log=("mean_log_risk", "mean_log_risk_se"),
            negligible=1e-24,  # the square of rounding
        ),
        Integer("risk_trials", "trials that gave a predictor", advisory=True),
        Real(
            "baseline",
            meaning="The planted function's risk: an upper bound on the optimum.",
            standard_error="baseline_se",
            per_cell=True,
        ),
        Real("smoothed_baseline", standard_error="smoothed_baseline_se", per_cell=True),
        Real(
            "optimum",
            meaning="The least risk in the planted function's class.",
            standard_error="optimum_se",
            per_cell=True,
        ),
        Text("optimum_among", "class of the optimum", per_cell=True, advisory=True),
        Real(
            "constant_risk",
            meaning="The risk of the best predictor that does not look at x.",
            standard_error="constant_risk_se",
            per_cell=True,
        ),
        # What follows from the risks is only noted, as it has their noise and not their test.
        Real("excess", "excess risk", advisory=True),
        Real("target_risk", "risk to reach", per_cell=True, advisory=True),
        Integer(
            "samples_needed",
            meaning="The least sample size at which the mean risk reaches the target.",
            interval=("samples_needed_low", "samples_needed_high"),
            level=CONFIDENCE,
            per_cell=True,
            advisory=True,
        ),
        Truth("searched", "the sizes come from a search", per_cell=True),
        Truth("epsilon_reached", per_cell=True, advisory=True),
        Real(
            "accepted",
            "share of trials accepted",
            interval=("accepted_low", "accepted_high"),
            level=CONFIDENCE,
        ),
        Real(
            "power",
            "share of trials that reject the null",
            better="more",
            interval=("power_low", "power_high"),
            level=CONFIDENCE,
        ),
        Real(
            "floor",
            meaning="The best polynomial's risk.",
            absolute_error="floor_error",
            advisory=True,
            per_cell=True,
        ),
        Real(
            "predicted_risk",
            meaning="With unlimited samples, the most that Algorithm 1's risk can be.",
            bound="upper",
            tolerance=1e-8,
            per_cell=True,
            advisory=True,
        ),
        Real("guarantee", "the paper's guarantee", bound="upper", tolerance=1e-9, advisory=True),
        Real("duality_gap", better="less", tolerance=99, negligible=1e-4, advisory=True),
        Real("median_penalty", meaning="The median of the trials' penalties.", advisory=True),
        Integer(
            "unconverged_trials", "trials whose solver stopped before it converged", advisory=True
        ),
        Text("loss", per_cell=True),
        File("polynomial", meaning="The first trial's fit to the largest sample.", advisory=True),
    )
    metrics = ("risk", "risk_low", "risk_high", "excess", "accepted", "power")
    scalars = (
        "baseline",
        "smoothed_baseline",
        "optimum",
        "constant_risk",
        "floor",
        "samples_needed",
    )
    table = (
        *("risk", "risk_low", "risk_high", "baseline", "optimum", "constant_risk", "floor"),
        *("samples_needed", "samples_needed_low", "samples_needed_high"),
        *("epsilon_reached", "accepted", "power"),
    )

    @model_validator(mode="after")
    def _check_one_degree(self) -> Self:
        field = type(self.learner).model_fields.get("degree")
        if field:
            given = dict(self.learner)["degree"]
            if given not in (field.default, self.degree):
                raise ValueError(f"a sweep gives every learner its degree: use degree={given}")
        return self

    @field_validator("learner", mode="before")
    @classmethod
    def _as_learner(cls, learner: Any) -> BaseLearner:
        return as_learner(learner)

    @cached_property
    def _experiment(self) -> experiment.Experiment:
        keys = {name: getattr(self, name) for name in Learning.model_fields if name != "degree"}
        if self.learner.has_degree:
            keys["learner"] = self.learner.model_copy(update={"degree": self.degree})
        return experiment.Experiment(**keys)

    def ignores(self) -> Collection[str]:
        ignored = ["function.activation.direction"]
        if "degree" in type(self.learner).model_fields:  # an estimator's own stays a key
            ignored.append("learner.degree")
        if not self.learner.has_degree:
            ignored.append("degree")
        if not self.learner.adapted(has_classes=True).is_classifier:
            ignored.append("sigma")
        if not self.noise:
            ignored.append("noise_kind")
        if self.samples != "auto":
            ignored.append("max_samples")
        if not isinstance(self.target, str):
            ignored.append("epsilon")
        on_line = not self.measure.needs_file and self.measure.dimension == 1
        is_named = isinstance(self.function.direction, str)  # the vector [-1] mirrors f
        if on_line and is_named and not self.function.is_random:
            ignored.append("function.direction")
        return ignored

    def implied(self) -> dict[str, int]:
        return {"measure.dim": source_for(self.measure, self.function).measure.dimension}

    def check(self) -> list[str]:
        return self._experiment.check()

    def cost(self) -> float:
        return self._experiment.seconds()

    def run(self) -> Iterable[Row]:
        curve = self._experiment.run(self.map, self.pieces())
        rows = curve.rows()
        if curve.polynomial is not None:
            content = polynomial_json(self._under_measure(curve.polynomial)).encode()
            rows[-1]["polynomial"] = Artifact("polynomial.json", content)
        return rows

    def _under_measure(self, fitted: Polynomial) -> Polynomial:
        """A fit that already has this measure keeps what it knows of its error there."""
        placed = fitted.placed(source_for(self.measure, self.function), None)
        is_placed = fitted.origin.is_product and fitted.origin.laws == placed.origin.laws
        return fitted if is_placed else placed

    @classmethod
    def charts(cls, rows: "DataFrame") -> Iterable[tuple[str, "Chart"]]:
        from harness.learning.figures import learning_charts

        return learning_charts(rows)
