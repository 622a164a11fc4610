"""A private Ray for one sweep: loopback only, behind a token, and gone when the driver is."""

import secrets

from harness.sweep.clusters.ray_workers import RayWorkers
from harness.sweep.errors import SweepError

PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: bind 127.0.0.1, ask no resolver
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the working folder
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # else Ray writes one into the home folder
}
PATIENT = {  # on a busy machine, a slow process is not a dead one
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_agent_register_timeout_ms": "600000",
}
NO_METRICS = {"RAY_enable_metrics_collection": "0"}  # there is no agent to take them
_ON_ONE_MACHINE = {"RAY_health_check_timeout_ms": "60000"}  # where no node is ever cut off
_WORKERS = {
    "RAY_worker_niceness": "0",  # else they run behind the uploader and any other program
    "RAY_enable_worker_prestart": "0",  # else Ray starts one for each CPU, even for a single cell
    "RAY_prestart_worker_first_driver": "0",
}


def launch(cpus: int) -> RayWorkers:
    # Looking for TPUs can ask the cloud providers' metadata addresses.
    nothing_else = {"num_gpus": 0, "resources": {"TPU": 0}, "include_dashboard": False}
    environment = PRIVATE | PATIENT | NO_METRICS | _ON_ONE_MACHINE | _WORKERS
    return RayWorkers(environment, address="local", num_cpus=cpus, **nothing_else)


def refusal(cause: str) -> SweepError:
    return SweepError(f"the embedded Ray did not start ({cause}); cluster=inline needs none")
