"""Slowdowns and steps in made-up timings, whose truth is known."""

import numpy as np
import pytest

from harness.regression.nights.history import step_positions
from harness.results.timings import Timing, is_slower


def timings(rng, cpu, machine=1.0, idle=0.0, noise=0.1, count=15):
    factors = machine * rng.lognormal(0, noise, (count, 2))
    return [Timing(cpu * own, idle, 0.02 * calibration, "host") for own, calibration in factors]


@pytest.mark.parametrize("seed", range(20))
def test_twice_as_slow_is_told_from_a_slower_machine(seed):
    rng = np.random.default_rng(seed)
    base = timings(rng, 0.2)
    assert is_slower(base, timings(rng, 0.4))
    assert is_slower(base, timings(rng, 0.4, machine=0.5))
    assert is_slower(base, timings(rng, 0.2, idle=0.2))
    assert not is_slower(base, timings(rng, 0.2, machine=3))
    assert not is_slower(timings(rng, 0.002), timings(rng, 0.01))


def test_a_rise_within_the_noise_is_no_slowdown():
    base, new = ([Timing(s, 0, 0.02, "host") for s in each] for each in ([1, 2, 4], [2, 4, 8]))
    assert not is_slower(base, new)


@pytest.mark.parametrize("seed", range(20))
def test_steps_are_dated_and_noise_makes_none(seed):
    noise = np.random.default_rng(seed).lognormal(0, 0.05, 60)
    assert step_positions(list(noise)) == []
    assert step_positions(list(noise * np.repeat([1, 2, 1.2, 2.4], [20, 25, 14, 1]))) == [
        20,
        45,
        59,
    ]


def test_the_shortest_histories():
    assert [step_positions(each) for each in ([], [1], [1, 1.1], [1, 2])] == [[], [], [], [1]]
