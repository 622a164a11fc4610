"""The forms in which a measure may be given."""

import reprlib
from typing import Annotated, Any

from pydantic import PlainValidator, SerializeAsAny

from harness.measures.base import Measure
from harness.measures.files.dataset import Dataset
from harness.measures.line.scipy_stats import from_scipy
from harness.measures.line.symmetric import Gaussian
from harness.measures.multivariate.images import Image, covariance_root
from harness.parameters import in_role


def as_measure(law: Any) -> Measure:
    """A measure as it is, or a frozen or new-style law of scipy.stats as a measure.

    >>> from scipy import stats
    >>> as_measure(stats.norm(1, 2)), as_measure(stats.uniform(1, 2))
    (Gaussian(loc=1.0, scale=2.0), Uniform(low=1.0, high=3.0))
    """
    if isinstance(law, Measure):
        return in_role(law, Dataset) if law.needs_file else law
    if isinstance(law, type) or not (hasattr(law, "logpdf") or hasattr(law, "logpmf")):
        raise TypeError(
            "measure must be an instance such as measures.Gaussian(), or a law such as "
            f"scipy.stats.norm(0, 2), not {reprlib.repr(law)}"
        )
    from scipy import stats

    if isinstance(law, type(stats.multivariate_normal())):
        return Image(Gaussian(dim=law.dim), covariance_root(law.cov)).moved(law.mean)
    return from_scipy(law)


def _as_given(value: Any) -> Measure:
    try:
        return as_measure(value)
    except TypeError as error:
        raise ValueError(str(error)) from None


GivenMeasure = SerializeAsAny[Annotated[Measure, PlainValidator(_as_given)]]
"""For a parameter that takes a law of scipy.stats too, and keeps a measure as it was spelt."""
