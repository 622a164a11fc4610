"""A whole sweep as a Ray job: submitted from here, driven on the cluster's head."""

import contextlib
import hashlib
import importlib.resources
import logging
import os
import pickle
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.sweep import provenance
from harness.sweep.clusters import Existing, Job, shipping
from harness.sweep.clusters.joining import SHIPPED, quieten_ray, refusal, require_listener
from harness.sweep.driver import Result
from harness.sweep.errors import InputError, SweepError, one_line
from harness.sweep.execution.workers import Site
from harness.sweep.folder.files import CONTENTS, Folder
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact
from harness.sweep.tracking import store

_ORDER, _ARCHIVE, _MARKER = "carleman_order", "folder.zip", ".job"
_POLL_SECONDS, _SILENCE_SECONDS = 0.5, 60.0


@dataclass(frozen=True)
class _Order:
    """What the job's driver is told. It comes from the submitter, with the code that reads it."""

    plan: Plan
    fresh: bool
    out: Path
    key: str
    """Names this `out` of this machine. The head shares its disk if it finds the key in `out`."""


def submit(plan: Plan, cluster: Job, fresh: bool, entry_module: str) -> int:
    """Submit the sweep, or find it running, and follow it. The exit code is the sweep's own."""
    _require_reachable_store(plan)
    quieten_ray()
    address = cluster.address if "://" in cluster.address else f"http://{cluster.address}"
    if not address.startswith(("http://", "https://")):
        raise InputError("cluster=job takes the dashboard's address, such as http://head:8265")
    require_listener(address, 443 if address.startswith("https") else 80)
    jobs = _connect(address)
    out = plan.settings.out or Folder.new(Path.cwd() / "results").path
    order = _Order(plan, fresh, out, _key(out))
    cells = hashlib.sha256("".join(cell.id for cell in plan.cells).encode()).hexdigest()
    metadata = {"carleman.out": order.key, "carleman.cells": cells}
    job = _running(jobs, metadata, out)
    if job is None:
        job = _send(jobs, order, metadata, entry_module)
        print(f"Submitted job {job} to {redact(address)}, with out={out}", file=sys.stderr)
    else:
        print(f"Job {job} is running this sweep already.", file=sys.stderr)
    if cluster.detach:
        print(f"The same command with out={out}, without cluster.detach, follows it and fetches")
        print(f"the results. To stop it: ray job stop --address {redact(address)} {job}")
        return 0
    code = _follow(jobs, job)
    if code in (0, 1):
        _fetch(jobs.get_job_logs(job), plan, out)
    return code


def _require_reachable_store(plan: Plan) -> None:
    tracking = plan.settings.tracking
    if tracking.enabled and (store.sqlite_file(tracking.uri) or "://" not in tracking.uri):
        raise InputError(
            "cluster=job needs a tracking server that the cluster can reach: give "
            "tracking.uri=http://HOST:PORT, or tracking.enabled=false"
        )
    if tracking.enabled and redact(tracking.uri) != tracking.uri:
        raise InputError(
            "Ray saves a job's settings, so tracking.uri must hold no password. Set "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, both "
            "here and on the cluster's head"
        )


def _connect(address: str) -> Any:
    import ray
    import requests
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.ERROR)
    for name in ("dashboard.modules.dashboard_sdk", "_private.runtime_env.packaging"):
        logging.getLogger(f"ray.{name}").setLevel(logging.ERROR)
    for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # they would override `address`
        os.environ.pop(variable, None)

    class Client(JobSubmissionClient):
        patience = 10.0  # Ray's own client waits for ever

        def _do_request(self, *arguments: Any, **options: Any) -> Any:
            return super()._do_request(*arguments, **{"timeout": self.patience, **options})

    try:
        jobs = Client(address)
        theirs = jobs._do_request("GET", "/api/version").json()["ray_version"]
    except (ConnectionError, requests.RequestException, KeyError) as error:
        if "authenticat" in str(error).lower() or "40" in str(getattr(error, "response", "")):
            raise refusal(address, error) from error
        raise InputError(
            f"what listens at {address} is not Ray's dashboard. Its port is usually 8265; the "
            "head's own, 6379, goes with cluster=existing"
        ) from error
    except Exception as error:  # Ray's errors here have no common base
        raise refusal(address, error) from error
    if theirs != ray.__version__:  # the job's driver uses the head's Ray, so it may still work
        print(f"The cluster has Ray {theirs}, and this machine {ray.__version__}.", file=sys.stderr)
    jobs.patience = 600.0
    return jobs


def _key(out: Path) -> str:
    """The folder's marker, written on first use."""
    try:
        if not (out / _MARKER).exists():
            Folder(out).write(_MARKER, secrets.token_hex(6).encode())
        return (out / _MARKER).read_text()
    except OSError as error:
        raise InputError(f"cannot write to out={out}: {error.strerror}") from None


def _running(jobs: Any, metadata: dict[str, str], out: Path) -> str | None:
    for job in jobs.list_jobs():
        is_ours = (job.metadata or {}).get("carleman.out") == metadata["carleman.out"]
        if is_ours and job.submission_id and not job.status.is_terminal():
            if job.metadata["carleman.cells"] != metadata["carleman.cells"]:
                raise InputError(f"job {job.submission_id} is writing another grid to {out}")
            return str(job.submission_id)
    return None


def _send(jobs: Any, order: _Order, metadata: dict[str, str], entry_module: str) -> str:
    settings = order.plan.settings
    if not settings.tracking.enabled:  # an unused URI may still hold a password
        tracking = settings.tracking.model_copy(update={"uri": redact(settings.tracking.uri)})
        settings = settings.model_copy(update={"tracking": tracking})
    order = replace(order, plan=replace(order.plan, settings=settings))
    with tempfile.TemporaryDirectory(prefix="carleman-") as scratch:
        packages, site = shipping.pack(order.plan.fingerprint, Path(scratch))
        # A package too, as Ray would unpack a `working_dir` again under nodes that share a disk.
        Folder(scratch).write(f"{_ORDER}/__init__.py", b"")
        Folder(scratch).write(f"{_ORDER}/pickle", pickle.dumps(order))
        environment = {SHIPPED: site.cargo, "PYTHONUNBUFFERED": "1", **store.PRIVATE}
        job = jobs.submit_job(
            entrypoint=f"exec python -P -m {entry_module}",
            submission_id=f"carleman-{secrets.token_hex(4)}",
            metadata=metadata,
            runtime_env={"py_modules": [*packages, f"{scratch}/{_ORDER}"], "env_vars": environment},
        )
    return str(job)


def _follow(jobs: Any, job: str) -> int:
    printed, last_answer = 0, time.monotonic()
    jobs.patience = 20.0
    try:
        while True:
            try:
                info, log = jobs.get_job_info(job), jobs.get_job_logs(job)
            except (OSError, RuntimeError) as error:
                if time.monotonic() - last_answer > _SILENCE_SECONDS:
                    raise SweepError(
                        f"lost touch with the cluster ({one_line(error, 200)}). Job {job} may "
                        "still be running; the same command follows it again"
                    ) from None
            else:
                print(redact(log[printed:]), end="", flush=True)
                printed, last_answer = max(printed, len(log)), time.monotonic()
                if info.status.is_terminal():
                    return _exit_code(info)
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        jobs.stop_job(job)
        print(f"\nInterrupted: job {job} is stopped. With cluster.detach=true it would go on.")
        return 130


def _exit_code(info: Any) -> int:
    if info.status == "SUCCEEDED":
        return 0
    if info.status == "STOPPED":
        return 130
    if info.driver_exit_code in (1, 2, 130):
        return int(info.driver_exit_code)
    cause = str(info.message).partition(", last available logs")[0][:300]
    raise SweepError(f"job {info.submission_id} ended early ({cause}); the same command resumes it")


def _fetch(log: str, plan: Plan, out: Path) -> None:
    """Copy the job's folder into `out`, if the job had to leave it in MLflow."""
    run_id = log.rpartition(f"{_ARCHIVE} of run ")[2][:32] if f"{_ARCHIVE} of run " in log else None
    if run_id is None:
        return
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=out) as scratch:
        try:
            client = store.client(plan.settings.tracking.uri)
            archive = client.download_artifacts(run_id, _ARCHIVE, scratch)
        except Exception as error:  # from MLflow, HTTP or an artifact store
            print(redact(f"The results were not fetched ({one_line(error, 300)})."))
            return
        fetched = Folder(Path(scratch, "folder"))
        shutil.unpack_archive(archive, fetched.path)
        theirs = fetched.manifest() or {}
        ours = Folder(out).manifest()
        is_taken = ours["id"] != theirs["id"] if ours else any((out / n).exists() for n in CONTENTS)
        if is_taken and not (ours and ours["id"] in theirs["supersedes"]):
            out = out / f"job-{theirs['id'][:8]}"
        shutil.copytree(fetched.path, out, dirs_exist_ok=True)
    print(f"Fetched: {out}")


def drive(run: Callable[[Plan, bool], Result]) -> int:
    """On the head: run the sweep that `submit` sent."""
    order: _Order = pickle.loads(importlib.resources.files(_ORDER).joinpath("pickle").read_bytes())
    sys.path.extend(map(str, Site(cargo=os.environ[SHIPPED]).plugin_folders()))
    settings, job = order.plan.settings, order.plan.settings.cluster
    assert isinstance(job, Job)
    out, is_shared = order.out, False
    with contextlib.suppress(OSError):
        is_shared = job.folder is None and (out / _MARKER).read_text() == order.key
    if not is_shared:
        out = Path(job.folder or "~/carleman-results").expanduser() / f"{out.name}-{order.key}"
        print(f"The results are kept on {provenance.host()}, in {out}.")
    here = Existing.model_validate(
        job.model_dump(exclude={"detach", "folder"}) | {"address": "auto"}
    )
    settings = settings.model_copy(update={"cluster": here, "out": out.resolve()})
    result = run(replace(order.plan, settings=settings), order.fresh)
    if not is_shared and result.parent_run_id and not (result.interrupted or result.tracking_error):
        _leave_in_mlflow(result, settings.tracking.uri)
    return result.exit_code


def _leave_in_mlflow(result: Result, uri: str) -> None:
    with tempfile.TemporaryDirectory(prefix="carleman-") as scratch:
        copy, skipped = Path(scratch, "folder"), shutil.ignore_patterns(".*", "superseded")
        shutil.copytree(result.out, copy, ignore=skipped)
        archive = shutil.make_archive(str(copy), "zip", copy)
        try:
            store.client(uri).log_artifact(str(result.parent_run_id), archive)
        except Exception as error:  # from MLflow, HTTP or an artifact store
            print(redact(f"The folder was not copied to MLflow ({one_line(error, 300)})."))
        else:
            print(f"The folder is {_ARCHIVE} of run {result.parent_run_id}.")
