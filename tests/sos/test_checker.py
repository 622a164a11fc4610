"""The checker accepts true certificates written by hand, and refuses every altered one."""

import io
import shutil
import subprocess
import sys
import zipfile
from fractions import Fraction
from itertools import combinations_with_replacement
from math import prod
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from proofs import file_of, keys_of

from harness import measures
from harness.sos import InvalidCertificate, certify, checker, verify
from harness.sos.checker import archive
from harness.sos.checker.modular import Rationals

# Version 1 of the format, for two signs: 2(u² + v²)² - (u⁴ + 6u²v² + v⁴) = (u² - v²)².
PROOF = {
    "version": 1,
    "degree": 4,
    "exponents": [[0, 2], [2, 0], [1, 1]],
    "L": [[-1.0], [1.0], [0.0]],
    "B": 2.0,
    "bound": 2.0,
    "lower": 2.0,
    "witness": [3.0, 3.0],
}
SIGNS = {
    "points": {"X": [[1.0, 1.0], [1.0, -1.0]], "centered": False},
    "centered": {"X": [[6.0, 1.0], [6.0, -1.0], [4.0, 1.0], [4.0, -1.0]], "centered": True},
    "product": {"moments": ["1/1", "0/1", "1/1", "0/1", "1/1"], "radii": np.zeros(5)},
    "table": {"table": [1.0, 0.0, 1.0, 0.0, 1.0], "radii": np.zeros(5)},
}


@pytest.fixture(scope="module")
def solved():
    points = measures.Laplace(dim=4).sample(100, 0)
    return keys_of(certify(points, 4))


@pytest.mark.parametrize("law", SIGNS)
def test_version_1_is_checked_to_the_last_bit(law):
    keys = PROOF | SIGNS[law]
    assert "2.0*|u|^4 - E<u,X>^4 is a sum of squares" in verify(file_of(keys))
    below, above = np.nextafter(2.0, [0, 3])
    for change in ({"bound": below}, {"bound": below, "B": below}, {"B": above}, {"lower": above}):
        with pytest.raises(InvalidCertificate):
            verify(file_of(keys | change))


@pytest.mark.parametrize("law", ["product", "table"])
def test_a_radius_counts_against_both_sides(law):
    keys = PROOF | SIGNS[law] | {"radii": [0, 0, 0, 0, 0.25]}
    assert "within" in verify(file_of(keys | {"bound": 2.5, "lower": 1.75}))
    for bound, lower in ((2.2, 1.75), (2.5, 1.99)):
        with pytest.raises(InvalidCertificate):
            verify(file_of(keys | {"bound": bound, "lower": lower}))


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("bound", lambda bound: bound * (1 - 1e-7)),
        ("bound", lambda _: np.inf),
        ("B", lambda level: level * (1 - 1e-7)),
        ("lower", lambda lower: lower * (1 + 1e-7)),
        ("witness", lambda witness: witness[::-1]),
        ("witness", lambda witness: 0 * witness),
        ("X", lambda points: points * (1 + 1e-7)),
        ("X", lambda points: points[1:]),
        ("X", lambda points: points[:0]),
        ("X", lambda points: points[:, 1:]),
        ("X", lambda points: points.astype(complex)),
        ("X", lambda points: points.astype(np.float32)),
        ("centered", lambda _: True),
        ("L", lambda factor: factor[:, 1:]),
        ("L", lambda factor: factor[1:]),
        ("L", lambda factor: factor * np.nan),
        ("exponents", lambda rows: rows[::-1]),
        ("exponents", lambda rows: rows[1:]),
        ("exponents", lambda rows: rows[[0, *range(9)]]),
        ("exponents", lambda rows: rows + np.array([1, -1, 0, 0])),
        ("degree", lambda _: 6),
        ("degree", lambda _: 5),
        ("degree", lambda _: 10**18),
        ("version", lambda _: 3),
        ("version", lambda _: 4),
        ("version", lambda _: 5),
    ],
)
def test_a_changed_key_is_refused(solved, key, change):
    with pytest.raises(InvalidCertificate):
        verify(file_of(solved | {key: change(solved[key])}))


def test_every_key_is_needed(solved):
    assert verify(file_of(solved))
    for key in solved:
        with pytest.raises(InvalidCertificate, match=key):
            verify(file_of({name: solved[name] for name in solved if name != key}))


@pytest.mark.parametrize(
    "change",
    [
        {"moments": ["1", "0", "1", "0", "1/0"]},
        {"moments": ["1", "0", "1", "0", "1e999999999"]},
        {"moments": ["2", "0", "1", "0", "1"]},
        {"moments": ["1", "0", "1"]},
        {"radii": [0, 0, 0, 0, -1e-30]},
        SIGNS["points"],
    ],
)
def test_malformed_moments_are_refused(change):
    with pytest.raises(InvalidCertificate):
        verify(file_of(PROOF | SIGNS["product"] | change))


def test_a_damaged_file_is_refused(solved):
    whole = file_of(solved).getvalue()
    middle = whole.index(solved["X"].tobytes()) + 8
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"upper,lower\n", flipped, *(whole[:end] for end in range(0, len(whole), 97))):
        with pytest.raises(InvalidCertificate, match="no readable npz"):
            verify(io.BytesIO(content))


def test_a_key_cannot_hide_behind_another(solved):
    file = io.BytesIO()
    with zipfile.ZipFile(file_of(solved)) as honest, zipfile.ZipFile(file, "w") as forged:
        forged.writestr("X", honest.read("L.npy"))  # numpy would show this one
        for name in honest.namelist():
            forged.writestr(name, honest.read(name))
    with pytest.raises(InvalidCertificate, match="twice"):
        verify(file)


def test_nothing_is_unpickled(solved, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    with pytest.raises(InvalidCertificate):
        verify(file_of(solved | {"X": np.array([Marker()])}))
    assert not (tmp_path / "unpickled").exists()


def test_the_size_is_checked_before_unpacking(solved, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(InvalidCertificate, match="unpacks to"):
        verify(file_of(solved))


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    arrays(float, (3, 2), elements=st.floats(allow_nan=False, allow_infinity=False)), st.booleans()
)
def test_sums_modulo_primes_equal_sums_of_fractions(points, centered):
    exact = np.frompyfunc(Fraction, 1, 1)(points)
    exact -= centered * exact.sum(axis=0) / 3
    rows = Rationals.of_floats(points)
    assert_means(rows.centered() if centered else rows, exact, 4)


def assert_means(rows, exact, degree):
    entries, unit = rows.moments(degree)
    monomials = combinations_with_replacement(range(exact.shape[1]), degree)
    for monomial, entry in zip(monomials, entries, strict=True):
        expected = sum(prod(x[k] for k in monomial) for x in exact) / len(exact)
        assert entry * Fraction(int(unit.p), int(unit.q)) == expected


@pytest.mark.parametrize("scale", [1e-9, 1, 2.0**70])
def test_mapping_and_lifting_modulo_primes_are_exact(scale):
    rng = np.random.default_rng(0)
    points, matrix = scale * rng.standard_normal((5, 3)), scale * rng.standard_normal((2, 3))
    as_fractions = np.frompyfunc(Fraction, 1, 1)
    x, y = (as_fractions(points) @ as_fractions(matrix).T).T
    lifted = Rationals.of_floats(points).times(matrix).lifted(2)
    assert_means(lifted, np.column_stack([x, y, x * x, x * y, y * y]), 2)


def test_more_variables_than_bands_keep_their_order():
    points = np.random.default_rng(0).integers(-9, 9, (2, 13))
    assert_means(Rationals.of_floats(points * 1.0), points.astype(object) * Fraction(1), 4)


def test_sums_of_the_largest_residues_do_not_round():
    # The largest prime below 2^23 is 2^23 - 15, and the value is an odd residue near its half.
    prime = 2**23 - 15
    value = prime * (2**29 + 2) + prime // 2 - 1
    entries, unit = Rationals.of_floats(np.full((5001, 1), float(value))).moments(2)
    assert entries[0] * unit == value**2


def test_the_checker_runs_alone(solved, tmp_path):
    shutil.copytree(Path(checker.__file__).parent, tmp_path / "checker")
    np.savez(tmp_path / "exact.npz", **solved)
    certify(solved["X"], solver="spectral").save(tmp_path / "spectral.npz")
    code = "import checker, sys; print(*map(checker.verify, sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-c", code, "exact.npz", "spectral.npz"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "in exact arithmetic" in printed.stdout
    assert "in floating point" in printed.stdout
    assert "harness" not in printed.stdout.split()
