"""The scores say when they show nothing."""

import numpy as np
import pytest

from harness.sos import certify

NOTHING = "the scores show nothing"


def planted(share, seed=0):
    points = np.random.default_rng(seed).standard_normal((3000, 16))
    count = round(share * len(points))
    points[:count] = 1 + 0.3 * points[:count]
    return points, count


def found_share(certificate, count):
    return np.mean(np.argsort(certificate.scores)[-count:] < count)


@pytest.mark.parametrize("share", [0.1, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_a_large_cluster_hides_from_whitening_and_the_message_says_so(share, seed):
    points, count = planted(share, seed)
    white = certify(points, whiten=True, verify=False)
    assert found_share(white, count) < 0.1
    assert NOTHING in white.message
    centred = certify(points, centered=True, verify=False)
    assert found_share(centred, count) > 0.85
    assert NOTHING not in centred.message


def test_a_small_cluster_shows_with_no_remark():
    points, count = planted(0.03)
    found = certify(points, whiten=True, verify=False)
    assert found_share(found, count) > 0.9
    assert found.message == ""
    assert found.lower > found.clean_moment


def test_the_clean_moment_is_what_about_19_in_20_clean_samples_stay_below():
    samples = np.random.default_rng(5).standard_normal((100, 200, 3))
    found = [certify(7 * points + 1, whiten=True, verify=False) for points in samples]
    bounds, clean = np.array([each.upper for each in found]), found[0].clean_moment
    assert 0.8 <= np.mean(bounds <= clean) < 1
    assert all(NOTHING in each.message for each in found if each.upper <= clean)


def test_without_whitening_the_clean_samples_take_the_datas_size():
    points = np.random.default_rng(0).standard_normal((500, 4))
    plain, scaled = (certify(scale * points, verify=False) for scale in (1, 1e6))
    assert scaled.clean_moment == pytest.approx(1e24 * plain.clean_moment)
    assert 3 < plain.clean_moment < 6


def test_a_direction_of_large_variance_is_not_passed_off_as_outliers():
    points = np.random.default_rng(0).standard_normal((500, 4)) * [5, 1, 1, 1]
    assert "spread equally" in certify(points, centered=True, verify=False).message


def test_a_few_copies_among_embeddings_are_not_put_down_to_variance():
    points = np.random.default_rng(0).standard_normal((600, 100))
    points[:9] = points[0]
    found = certify(points, centered=True, tolerance=0.1, verify=False)
    assert (found_share(found, 9), found.message) == (1, "")
