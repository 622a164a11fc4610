"""Ray, MLflow and Slurm on private hosts that can be cut off, for tests and benchmarks.

It must run within a command that provides the network: `on K COMMAND` runs on `hostK`, which has a
/tmp and a link of that name to itself, and `$SHARED_DISK` is a folder that all can see. Every
process ends with that command.
"""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.sweep.clusters import embedded
from harness.sweep.execution.processes import Tethered
from harness.sweep.tracking import store

BIN = Path(sys.executable).parent
HEAD = "host1"
RAY, CLIENT, JOBS = f"{HEAD}:6379", f"ray://{HEAD}:10001", f"http://{HEAD}:8265"
MLFLOW = "http://10.77.0.11:5000"  # MLflow admits a private address, but no other name
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_SMALL = "--object-store-memory=100000000"
_SLURM = """
ClusterName=test
SlurmctldHost=desk
SlurmUser=root
AuthInfo=socket={disk}/munge.socket
StateSaveLocation={disk}/state
SlurmdSpoolDir={disk}/spool-%n
SlurmctldPidFile={disk}/slurmctld.pid
SlurmdPidFile={disk}/slurmd-%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MailProg=/bin/true
MessageTimeout=60
NodeName=host[1-{hosts}] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def is_provided() -> bool:
    return "SHARED_DISK" in os.environ


def await_(condition: Callable[[], Any], seconds: float = 600) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {seconds} s")
        time.sleep(0.2)
    return found


def listens(host: str, port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((host, port), 1):
        return True
    return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def mlflow_on_loopback(port: int, uri: str) -> Tethered:
    """A server for the store at `uri`. Unlike those below, it needs no private network."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--backend-store-uri", uri]
    return Tethered(command, env=os.environ | store.SERVER, **QUIET)


def start_on(host: int, *command: str, **environment: str) -> "subprocess.Popen[bytes]":
    """Host 0 is this machine."""
    place = ["on", str(host)] if host else []
    return subprocess.Popen([*place, *command], env=os.environ | environment, **QUIET)


def start_head(cpus: int) -> None:
    """With Ray's own defaults for telling a dead node, and a token that this process keeps."""
    os.environ.update(embedded.PATIENT, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    flags = ["--head", f"--num-cpus={cpus}", "--dashboard-host=10.77.0.11"]
    start_on(1, "ray", "start", "--block", _SMALL, *flags)
    await_(lambda: listens(HEAD, 10001) and listens(HEAD, 8265))


def start_node(host: int, cpus: int) -> None:
    """Return once it has joined."""
    command = ["ray", "start", _SMALL, f"--address={RAY}", f"--num-cpus={cpus}"]
    if start_on(host, *command).wait():
        raise RuntimeError(f"host {host} did not join")


def start_mlflow() -> None:
    flags = ["--workers", "1", "--host", "10.77.0.11", "--backend-store-uri", "sqlite:///mlflow.db"]
    server = [f"{name}={value}" for name, value in store.SERVER.items()]
    start_on(1, "env", *server, sys.executable, "-m", "mlflow", "server", *flags)
    await_(lambda: listens(HEAD, 5000))


def start_slurm(hosts: int) -> Path:
    """Debian's slurm-wlm, with its controller on this machine. Return the shared disk."""
    disk = Path(os.environ["SHARED_DISK"])
    (disk / "state").mkdir()
    (disk / "slurm.conf").write_text(_SLURM.format(disk=disk, hosts=hosts))
    os.environ.update(SLURM_CONF=f"{disk}/slurm.conf", PATH=f"{BIN}:{os.environ['PATH']}")
    subprocess.run(["mungekey", "--keyfile", disk / "munge.key"], check=True)
    files = [f"--{kind}-file={disk}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
    subprocess.run(["munged", "--force", f"--socket={disk}/munge.socket", *files], check=True)
    start_on(0, "slurmctld", "-D")
    for host in range(1, hosts + 1):
        start_on(host, "slurmd", "-D")
    await_(lambda: subprocess.getoutput("sinfo --noheader --format %t") == "idle")
    return disk


def cut(host: int) -> None:
    subprocess.run(["ip", "link", "set", f"host{host}", "down"], check=True)


def mend(host: int) -> None:
    subprocess.run(["ip", "link", "set", f"host{host}", "up"], check=True)


def processes(host: int) -> list[int]:
    return [*map(int, subprocess.check_output(["ip", "netns", "pids", f"host{host}"]).split())]


def power_off(host: int) -> None:
    """It falls silent, with no word to any other, until `mend`."""
    cut(host)
    for pid in processes(host):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
