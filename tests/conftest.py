"""Settings for every test: Ray and MLflow talk to this machine alone, and BLAS uses one thread."""

import os
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

# Set on import, since numpy, Ray and MLflow read these when they are first imported.
os.environ.update(
    CARLEMAN_STRICT="1",  # a method that fails its check raises, and is not passed over
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="off",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="true",
)
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
    os.environ.pop(name, None)

# Hypothesis also draws the literals of whatever modules are loaded, so that even a seeded test
# would get other examples after another test.
providers._get_local_constants = lambda: providers._local_constants

pytest_plugins = ["desks"]


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """A home with the file whose absence makes a Ray head ask cloud metadata addresses."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    with pytest.MonkeyPatch.context() as patch:
        for name, folder in (("XDG_CACHE_HOME", ".cache"), ("XDG_CONFIG_HOME", ".config")):
            patch.setenv(name, os.environ.get(name, str(Path.home() / folder)))
        patch.setenv("HOME", str(home))
        yield home


@pytest.fixture(scope="session")
def shared():
    """The folder of reference tables and real data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference tables and data in ../shared, which is absent")
    return folder
