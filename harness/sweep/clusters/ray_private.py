"""Every use of Ray's private API. Each function gives its reason, and imports Ray when called."""

import contextlib
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.sweep.errors import InputError

_IDLE = '/bin/sh -c "exec sleep 2147483647" agent'  # the raylet insists on some command
_DASHBOARD_PORTS = ("metrics-agent-port", "metrics_export_port", "dashboard_agent_listen_port")


@contextlib.contextmanager
def without_services() -> Iterator[None]:
    """A head that starts in this context starts no API server, no monitors and no ray:// server.

    The API server starts even without a dashboard, and asks the cloud providers' metadata addresses
    where it runs. Ray has no switch for it. The others would only slow the start.
    """
    from unittest import mock

    from ray._private.node import Node

    unwanted = ("start_api_server", "start_monitor", "start_log_monitor", "start_ray_client_server")
    with mock.patch.multiple(Node, **dict.fromkeys(unwanted, mock.DEFAULT)):
        yield


@contextlib.contextmanager
def without_agents(but_for_runtime_envs: bool = False) -> Iterator[None]:
    """A raylet that starts in this context starts no agents, so it takes no job or `runtime_env`.

    The two take more time to start than the rest of Ray, and the raylet gives up on them after
    15 s, which no setting changes. It waits only for ports that it was not told, so it is told one
    that is held here, for the length of the context, with nothing listening.
    """
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        flags = {"dashboard_agent_command": _IDLE, **dict.fromkeys(_DASHBOARD_PORTS, port)}
        if not but_for_runtime_envs:
            flags |= {"runtime_env_agent_command": _IDLE, "runtime_env_agent_port": port}
        with raylet_flags(flags):
            yield


@contextlib.contextmanager
def raylet_flags(flags: Mapping[str, object]) -> Iterator[None]:
    """Ray has no parameter for most of the raylet's flags."""
    from unittest import mock

    from ray._private import services

    start = services.start_ray_process

    def with_flags(command: list[str], *arguments: Any, **options: Any) -> Any:
        if command[0] == services.RAYLET_EXECUTABLE:  # of two equal flags, the later holds
            command = [*command, *(f"--{name}={value}" for name, value in flags.items())]
        return start(command, *arguments, **options)

    with mock.patch.object(services, "start_ray_process", with_flags):
        yield


def without_draining() -> contextlib.AbstractContextManager[Any]:
    """A node that starts in this context leaves SIGTERM's handler alone."""
    from unittest import mock

    from ray._private import utils

    return mock.patch.object(utils, "set_sigterm_handler")


def command_line(words: list[str]) -> None:
    """The `ray` command within this process, where the contexts above can reach it."""
    from ray.scripts.scripts import cli

    cli(words, "ray")


def sizes(folder: str, memory: int) -> dict[str, Any]:
    """Arguments of `ray.init`, which otherwise shares /tmp/ray, and sees the host's memory."""
    return {"_temp_dir": folder, "_memory": memory}


def running_head() -> str:
    """The address that `auto` stands for. `ray.init` would wait minutes if it is stale."""
    from ray._private.services import canonicalize_bootstrap_address

    return str(canonicalize_bootstrap_address("auto"))


def own_node(address: str) -> dict[str, str]:
    """The argument of `ray.init` that names this machine's node.

    On a machine that is none, Ray would fail only after a minute, or over some other matter.
    """
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    for node in GcsClient(address=address).get_all_node_info().values():
        if node.state == node.ALIVE and Path(node.raylet_socket_name).exists():
            with contextlib.suppress(OSError):  # the address is another machine's
                family = socket.AF_INET6 if ":" in node.node_manager_address else socket.AF_INET
                socket.create_server((node.node_manager_address, 0), family=family).close()
                return {"_node_ip_address": node.node_manager_address}
    raise InputError(
        f"this machine is no node of the cluster at {address}. From here, use "
        "cluster.address=ray://HOST:10001, or cluster=job with the dashboard's address"
    )


# Notes lie in the head's key-value store, which workers and ray:// clients can both reach.


@contextlib.contextmanager
def noted(topic: str, note: str) -> Iterator[None]:
    """The note is all in its key, so that one request reads all of a topic's."""
    from ray.experimental import internal_kv

    internal_kv._internal_kv_put(topic + note, "")
    try:
        yield
    finally:
        internal_kv._internal_kv_del(topic + note)


def read_notes(topic: str) -> list[str]:
    from ray.experimental import internal_kv

    return [key.decode().removeprefix(topic) for key in internal_kv._internal_kv_list(topic)]


def remove_notes(topic: str) -> None:
    from ray.experimental import internal_kv

    internal_kv._internal_kv_del(topic, del_by_prefix=True)


def jobs_client(address: str) -> Any:
    """A `JobSubmissionClient` that waits `patience` seconds for an answer, and not for ever."""
    from ray.job_submission import JobSubmissionClient

    class Client(JobSubmissionClient):
        patience = 10.0

        def _do_request(self, *arguments: Any, **options: Any) -> Any:
            return super()._do_request(*arguments, **{"timeout": self.patience, **options})

        def ray_version(self) -> str:
            return str(self._do_request("GET", "/api/version").json()["ray_version"])

    return Client(address)
