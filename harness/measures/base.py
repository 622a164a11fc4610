"""What every measure provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np
import pydantic
from flint import acb, arb, fmpq

from harness.measures import joint, tails, variance
from harness.measures.growth import Tails, WaveResidual
from harness.measures.joint import Balls, Integrator
from harness.measures.parts import Component, DensityPart
from harness.measures.placement import Placed
from harness.measures.sampling import draw_from_density
from harness.measures.structure import (
    LinearImage,
    Marginals,
    PointMasses,
    Radial,
    Reduction,
    Support,
)
from harness.numerics.balls import affine_moments
from harness.parameters import Floats, Integers


@dataclass(frozen=True)
class Chart:
    """A measure on R^d, or a share of one, as the image of independent coordinates."""

    axes: Sequence["Measure"]
    to_points: Callable[[Floats], Floats]
    """From coordinates, n by len(axes), to points, n by d."""
    degrees: Sequence[int]
    """For each axis, a degree that holds the polynomials in x of the degree asked for."""
    share: float = 1.0

    def then(self, move: Callable[[Floats], Floats], share: float = 1.0) -> "Chart":
        """For the image under an affine map, with this share of its mass."""
        return replace(self, to_points=lambda t: move(self.to_points(t)), share=share * self.share)


class Constructions:
    """What a measure's own methods build. Each is itself a measure, so the module that defines it
    imports this one, and enters it here."""

    rescaled: Callable[["Measure", Floats, Floats], "Measure"]
    placed_file: Callable[["Measure", Any, Any, bool], "Measure"]
    product: Callable[[Sequence["Measure"]], "Measure"]
    from_scipy: Callable[[Any], "Measure"]


constructions = Constructions()


class Measure(Placed):
    """The law of X = loc + scale·Z, in each of `dim` independent coordinates.

    A subclass needs `decompose` and `draw`; `Continuous` asks only for a log-density. Each other
    fact that it states buys speed or a proof. Facts are about Z unless they say X, and balls are
    at flint's working precision.

    `unit_variance` gives each coordinate of Z variance 1, and a list for `loc` or `scale` gives
    one to each coordinate.

    >>> from harness.measures import Laplace
    >>> Laplace(scale=[1, 2, 3], unit_variance=True).sample(5, rng=0).shape
    (5, 3)
    """

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _from_scipy(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        """Any parameter that takes a measure takes a law of scipy.stats too."""
        if not isinstance(value, dict | Measure) and (
            hasattr(value, "logpdf") or hasattr(value, "logpmf")
        ):
            value = constructions.from_scipy(value)
        return validate(value)

    def _resolved(self) -> Any:
        kinds: tuple[type, ...] = type(self.loc), type(self.scale)
        if not self.unit_variance and tuple not in kinds:
            return self
        plain = self.model_copy(update={"loc": 0.0, "scale": 1.0, "unit_variance": False})
        return plain.placed(self.loc, self.scale, self.unit_variance)

    def placed(self, loc: Any, scale: Any, unit_variance: bool) -> "Measure":
        """`moved`, as the parameters ask for it: a list may set the dimension."""
        if self.needs_file and (unit_variance or np.ndim(loc) or np.ndim(scale)):
            return constructions.placed_file(self, loc, scale, unit_variance)
        measure, counts = self, {np.size(each) for each in (loc, scale) if np.ndim(each)}
        if counts and self.dimension == 1:
            measure = self.with_dim(max(counts))
        if counts - {measure.dimension}:
            raise ValueError(
                f"a list for loc or scale needs one number for each of the {measure.dimension} "
                f"coordinates, but has {min(counts - {measure.dimension})}"
            )
        if unit_variance:
            if not np.all(deviations := variance.deviations(measure)):
                raise ValueError(
                    f"coordinate {np.argmin(deviations) + 1} is constant, so no scale gives it "
                    "variance 1; leave it out, or unit_variance"
                )
            scale = np.divide(scale, deviations)
        return measure.moved(loc, scale)

    def decompose(self) -> Sequence[Component]:
        """The law of one coordinate of Z."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Independent copies of one coordinate of Z."""
        raise NotImplementedError

    @property
    def dimension(self) -> int:
        """The number of coordinates of X: `dim`, unless data or components fix it."""
        return self.dim

    @property
    def is_product(self) -> bool:
        """Whether the coordinates are independent, with one law."""
        return True

    @property
    def needs_file(self) -> bool:
        """Whether it is a file, whose dimension is known only with the column that labels it."""
        return False

    def loaded(self, label: str | None = None) -> "Measure":
        """This measure with any file read into memory, leaving out the column `label` of X."""
        return self

    def labels(self, name: str) -> Floats:
        """A file's column, row for row with `loaded(name)`."""
        raise ValueError(f"{self!r} has no column {name}; function=column needs measure=data")

    def classes(self, name: str) -> tuple[Floats, tuple[str, ...] | None]:
        """A column as numbers; or, if it holds words, as places in the sorted words that follow."""
        return self.labels(name), None

    def standardized_by(self, label: str | None = None) -> tuple[Floats, Floats] | None:
        """The mean and the deviation that were taken out of each column of a file."""
        return None

    def guard_interval(self) -> tuple[float, float] | None:
        """The range that inputs can reach, if a share of the mass guards it."""
        return None

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        """What a formula may call the coordinates, besides x1, x2…"""
        return None if self.as_given is self else self.as_given.coordinate_names(label)

    def describe(self, label: str | None = None) -> str:
        """What the user should be told before a run, such as which columns were taken."""
        given = self.as_given
        if given.unit_variance and np.any(np.not_equal(given.scale, 1)):
            return "unit_variance comes before scale, which is therefore the standard deviation"
        return ""

    @property
    def has_density(self) -> bool:
        """Whether X is known to have a density on R^d."""
        if (marginals := self.marginals()) is None:
            if members := self.mixture():
                return all(member.has_density for _, member in members)
            if radial := self.radial():
                if radial.variance is None:
                    return radial.squared_radius.has_density
                support = radial.variance.support_on_line()
                return 0 not in [*support.atoms, *(lattice[0] for lattice in support.lattices)]
            if (image := self.linear_image()) is None or not image.base.has_density:
                return False
            return bool(np.linalg.matrix_rank(image.matrix) == self.dimension)
        parts = (part for law in marginals.laws for each in law.decompose() for part in each.parts)
        return all(isinstance(part, DensityPart) and not part.on_integers for part in parts)

    @property
    def symmetric(self) -> bool:
        """Whether -Z is known to have the law of Z."""
        return False

    @property
    def moment_limit(self) -> float:
        """E|Z|^p is finite exactly when p is below this."""
        return inf

    @property
    def moment_centre(self) -> float:
        """The point about which bounds take the moments of Z, unless the mean is far from it."""
        return 0.0

    def moments(self, count: int) -> list[arb] | None:
        """E Z^k for k < count, of one coordinate, where there is a closed form."""
        return None

    def recurrence(self, k: int) -> tuple[arb, arb] | None:
        """(a_k, b_{k+1}) in π_{k+1} = (z - a_k)·π_k - b_k·π_{k-1}, for a classical family."""
        return None

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        """E[Z^k; Z > threshold] for k < count, where there is a closed form."""
        return None

    def characteristic(self, at: arb, count: int) -> list[acb] | None:
        """The first Taylor coefficients of t ↦ E exp(itZ) at a nonzero point, in closed form."""
        return None

    def stated_tails(self) -> Tails | None:
        """The tail class and its constants. A bounded support is seen without being stated."""
        return None

    def log_mgf(self, s: Floats) -> Floats | None:
        """log E exp(sZ), where there is a closed form. It is asked only where it is finite."""
        return None

    def largest_density(self) -> float | None:
        """An upper bound on the density: infinite if there is none, and None if none is known."""
        return None

    def wave_residual(self) -> WaveResidual | None:
        return None

    def raw_moments(self, count: int) -> list[arb] | None:
        """E X^k for k < count, of one coordinate, where there is a closed form."""
        moments = self.moments(count)
        return None if moments is None else affine_moments(moments, self.loc, self.scale)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        """Independent copies of X, as a `count` by `dimension` array."""
        z = self.draw(np.random.default_rng(rng), count * self.dim)
        return self.loc + self.scale * np.asarray(z, dtype=float).reshape(count, self.dim)

    def coordinate(self) -> "Measure":
        """The law of one coordinate of a product."""
        return self if self.dim == 1 else self.model_copy(update={"dim": 1})

    def with_dim(self, dim: int) -> "Measure":
        """This measure as if that `dim` had been given, which for a sphere makes no copies."""
        if dim == self.dimension:
            return self
        return self.as_given.model_copy(update={"dim": dim})

    def standard(self) -> Self:
        """The law of Z."""
        return self.model_copy(update={"loc": 0.0, "scale": 1.0})

    def moved(self, loc: float | Floats = 0.0, scale: float | Floats = 1.0) -> "Measure":
        """The law of loc + scale·X. Each is a number, or has one for each coordinate."""
        if np.ptp(loc) or np.ptp(scale):
            locs, scales = (np.broadcast_to(each, self.dimension) for each in (loc, scale))
            return constructions.rescaled(self, locs, scales)
        loc, scale = float(np.max(loc)), float(np.max(scale))
        if (loc, scale) == (0, 1):
            return self
        return self.model_copy(update={"loc": loc + scale * self.loc, "scale": scale * self.scale})

    # The structure of X. Each of these is None where it does not hold, or is not known.

    def marginals(self) -> Marginals | None:
        """The laws of the coordinates, if they are independent."""
        if not self.is_product:
            return None
        return Marginals((self.coordinate(),), np.zeros(self.dimension, dtype=np.int64))

    def mixture(self) -> Sequence[tuple[float, "Measure"]] | None:
        """(weight, measure) pairs, if all of X is drawn from one. The weights have any sum."""
        return None

    def point_masses(self) -> PointMasses | None:
        """If there are finitely many. Independent copies list them in their `marginals`."""
        return None

    def linear_image(self) -> LinearImage | None:
        return None

    def radial(self) -> Radial | None:
        """If X is invariant under the rotations about a point."""
        return None

    def support_on_line(self) -> Support:
        """That of one coordinate of a product."""
        return Support.of([each.moved(self.loc, self.scale) for each in self.decompose()])

    def projection(self, direction: Floats) -> "Measure | None":
        """The law of ⟨u,X⟩ for a unit vector. It bounds the residuals of g(⟨u,x⟩) from above."""
        along_axis = np.count_nonzero(direction) == 1 and direction.sum() == 1
        marginals = self.marginals() if along_axis else None
        return marginals[int(np.argmax(direction))] if marginals else None

    def on_subspace(self, basis: Floats) -> Reduction | None:
        """The law of basis·X, for k orthonormal rows, and whether it has the same residuals."""
        along_axes = np.count_nonzero(basis) == len(basis) and np.all(basis.sum(axis=1) == 1)
        if along_axes and (marginals := self.marginals()):
            laws = [marginals[j] for j in basis.argmax(axis=1)]
            return Reduction(constructions.product(laws), True)
        line = self.projection(basis[0]) if len(basis) == 1 else None
        return Reduction(line, self.dimension == 1) if line else None

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        """`moments` for a small count, at any cost: by `integrate`, if nothing encloses them."""
        if (moments := self.moments(count)) is not None:
            return moments
        if integrate is None:
            raise ValueError(f"the moments of {self!r} have no closed form")
        return integrate(self.coordinate().standard(), count)

    def joint_moments(
        self, monomials: Integers, centre: Any = None, integrate: Integrator | None = None
    ) -> Balls | None:
        """E Π (X - centre) over each sorted row of variables: (0, 0, 3) stands for x₁²·x₄.

        They follow from any of the structures above.
        """
        centre = joint.as_balls(np.zeros(self.dimension) if centre is None else centre)
        # Through Z, whose facts have not been rounded by a move.
        own = (centre - arb(self.loc)) / arb(self.scale)
        table = joint.from_structure(self.standard(), monomials, own, integrate)
        return None if table is None else table * arb(self.scale) ** monomials.shape[1]

    def charts(self, degree: int) -> Sequence[Chart] | None:
        """X as an image of independent coordinates, for quadrature in a few dimensions."""
        if (marginals := self.marginals()) is None:
            return None
        return [Chart(list(marginals), lambda points: points, [degree] * len(marginals))]


class Continuous(Measure):
    """A measure with a density that has one main peak."""

    def log_density(self, z: Floats) -> Floats:
        """At every entry of an array, all inside `ends`. The engines normalise it themselves."""
        raise NotImplementedError

    @property
    def ends(self) -> tuple[float, float]:
        return -inf, inf

    @property
    def breakpoints(self) -> Sequence[float]:
        """Where the density is not analytic, besides its ends."""
        return ()

    @property
    def peak(self) -> tuple[float, float]:
        """Where the mass is, and the order of its width."""
        return min(max(0.0, self.ends[0]), self.ends[1]), 1.0

    @property
    def moment_limit(self) -> float:
        """Read off the density's slope, unless the tails are stated. Heavy ones override it."""
        return inf if self.stated_tails() else tails.moment_limit(self._density_part())

    def decompose(self) -> Sequence[Component]:
        return [Component((self._density_part(),))]

    def _density_part(self) -> DensityPart:
        centre, width = self.peak
        return DensityPart(
            log_density=self.log_density,
            ends=self.ends,
            centre=centre,
            width=width,
            breakpoints=self.breakpoints,
            symmetric=self.symmetric,
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return draw_from_density(self.decompose()[0], rng, count)

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        low, high = self.ends
        if arb(threshold) >= high:
            return [arb(0)] * count
        if arb(threshold) <= low:
            return self.moments(count)
        if threshold >= 0 or not self.symmetric:
            return self.tail_moments(count, arb(threshold))
        whole, mirrored = self.moments(count), self.tail_moments(count, arb(-threshold))
        if whole is None or mirrored is None:
            return None
        return [whole[k] - (-1) ** k * mirrored[k] for k in range(count)]

    def tail_moments(self, count: int, t: arb) -> list[arb] | None:
        """`upper_moments` for t inside the support, and t ≥ 0 if the law is symmetric."""
        return None
