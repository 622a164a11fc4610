"""Joining a running Ray cluster, with a quick and clear refusal where that cannot work."""

import contextlib
import functools
import os
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.sweep.clusters import ray_private, shipping
from harness.sweep.clusters.head import ANSWER_SECONDS, Head
from harness.sweep.clusters.ray_workers import RayWorkers
from harness.sweep.errors import ConnectionLostError, InputError
from harness.sweep.execution.site import Limits, Site
from harness.sweep.fingerprint import Fingerprint

SHIPPED = "CARLEMAN_SHIPPED"
"""Set inside a job, whose submitter has sent the code and data already."""


@contextlib.contextmanager
def joined(
    address: str, limits: Limits, wait: float, files: Fingerprint, working_folder: Path
) -> Iterator[RayWorkers]:
    address = reachable(address)
    with contextlib.ExitStack() as stack:
        options: dict[str, Any] = {"address": address}
        name = os.environ.get(SHIPPED)
        if name:
            site = Site(package=name)
        else:
            shipping.require_size(files, shipping.MOST_BYTES, "to a cluster", "cluster=local")
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="carleman-"))
            packages, site = shipping.pack(files, Path(folder))
            options["runtime_env"] = {"py_modules": packages}
        site = replace(site, working_folder=working_folder)
        workers = stack.enter_context(RayWorkers({}, **options))
        workers.connect(
            site, limits, functools.partial(refusal, address), wait, Head(address, wait)
        )
        yield workers


def reachable(address: str) -> str:
    """The address of a head that answers, with its port."""
    quieten_ray()
    address = _find_cluster() if address == "auto" else address
    if address.startswith(("http://", "https://")):
        raise InputError(f"{address} is a dashboard's address: use it with cluster=job")
    is_client = address.startswith("ray://")
    endpoint = require_listener(address, 10001 if is_client else 6379)
    _require_grpc(address, endpoint)
    return f"ray://{endpoint}" if is_client else endpoint


def quieten_ray() -> None:
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # else `uv run` uploads the working folder
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


def require_listener(address: str, default_port: int) -> str:
    """The address's `host:port`, if something listens there. Ray would wait for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port or default_port
    except ValueError:
        host = None
    if not host:
        raise InputError(f"cluster.address={address} is not of the form host:port")
    try:
        socket.create_connection((host, port), ANSWER_SECONDS).close()
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"nothing listens at cluster.address={address} ({cause})") from None
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def refusal(address: str, text: str) -> Exception:
    if "Starting Ray client server failed" in text:  # it does now and then, on a busy head
        return ConnectionLostError(f"the head did not start a server for {address}")
    if "authenticat" in text.lower() or "Unauthorized" in text or "Forbidden" in text:
        return InputError(
            f"the cluster at {address} refused this machine's token, or there is none. Put the "
            "cluster's token in RAY_AUTH_TOKEN or in the file RAY_AUTH_TOKEN_PATH; for a cluster "
            "without authentication, set RAY_AUTH_MODE=disabled"
        )
    if "mismatch" in text.lower():
        detail = text.partition(": ")[2]
        return InputError(f"Ray and Python must match the cluster's at {address}. {detail}")
    return InputError(f"cannot join the cluster at {address} ({text})")


def _find_cluster() -> str:
    try:
        return os.environ.get("RAY_ADDRESS") or ray_private.running_head()
    except ConnectionError:
        raise InputError("cluster.address=auto: no Ray runs on this machine") from None


def _require_grpc(address: str, endpoint: str) -> None:
    if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
        return
    import grpc

    with grpc.insecure_channel(endpoint, [("grpc.enable_http_proxy", 0)]) as channel:
        ready = grpc.channel_ready_future(channel)
        try:
            ready.result(ANSWER_SECONDS)
        except grpc.FutureTimeoutError:
            ready.cancel()
            raise InputError(
                f"what listens at {address} is not a Ray head. Its port is usually 6379; the "
                "dashboard's, 8265, goes with cluster=job"
            ) from None
