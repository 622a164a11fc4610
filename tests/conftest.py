"""Settings for every test: Ray and MLflow talk to this machine alone, and BLAS uses one thread."""

import os
import shutil
import subprocess
import sys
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
    # Only on the private network of tests/sweep/test_hosts.py may Ray leave loopback.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1" if "HOSTS_ROOT" in os.environ else "0",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="true",
)
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
    os.environ.pop(name, None)

# Hypothesis also draws the literals of whatever modules are loaded, so that even a seeded test
# would get other examples after another test.
providers._get_local_constants = lambda: providers._local_constants

pytest_plugins = ["desks", "learning_cells", "stored_sweeps"]


SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """A test that is marked `hosts(N)` runs itself again, on a private network of N hosts."""
    marker = pyfuncitem.get_closest_marker("hosts")
    if marker is None or "HOSTS_ROOT" in os.environ:
        return None
    hosts = SHARED / "scripts/hosts"
    if not (hosts.exists() and os.geteuid() == 0 and shutil.which("ip")):
        pytest.skip("needs ../shared/scripts/hosts, root and iproute2")
    test = f"{pyfuncitem.path}::{pyfuncitem.name}"
    command = [hosts, str(*marker.args), sys.executable, "-m", "pytest", test, "-qsm", "slow"]
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name}
    subprocess.run(command, env=environment, check=True)
    return True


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
    if not (SHARED / "reference").is_dir():
        pytest.skip("needs the reference tables and data in ../shared, which is absent")
    return SHARED
