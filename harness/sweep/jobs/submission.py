"""Submitting a sweep as a job, following it, and fetching its results."""

import gzip
import hashlib
import logging
import os
import secrets
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.sweep.clusters import Job, ray_private, shipping
from harness.sweep.clusters.head import PATIENCE_SECONDS
from harness.sweep.clusters.joining import SHIPPED, quieten_ray, refusal, require_listener
from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError, SweepError, one_line
from harness.sweep.folder.files import CONTENTS, Folder
from harness.sweep.jobs.request import ARCHIVE, FILE, KEPT, MARKER, PACKAGE, JobRequest
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact, redact_uri
from harness.sweep.tracking import store, trust

_POLL_SECONDS = 0.5
MOST_BYTES = 100 * 10**6  # the Jobs API refuses a package of 100 MiB


def submit(plan: Plan, cluster: Job, fresh: bool, entry_module: str) -> tuple[int, Path | None]:
    """Submit the sweep, or find it running, and follow it.

    Return the sweep's own exit code, and the folder that has its results, if one here does.
    """
    _require_reachable_store(plan)
    shipping.require_size(plan.fingerprint, MOST_BYTES, "with a job", "cluster=existing")
    quieten_ray()
    address = cluster.address if "://" in cluster.address else f"http://{cluster.address}"
    if not address.startswith(("http://", "https://")):
        raise InputError("cluster=job takes the dashboard's address, such as http://head:8265")
    require_listener(address, 443 if address.startswith("https") else 80)
    jobs = _connect(address)
    if plan.settings.tracking.enabled:
        trust.remember(plan.settings.tracking.uri)
    out = plan.settings.out or Folder.new(Path.cwd() / "results").path
    request = JobRequest(plan, fresh, out, _key(out))
    cells = hashlib.sha256("".join(cell.id for cell in plan.cells).encode()).hexdigest()
    metadata = {"carleman.out": request.key, "carleman.cells": cells}
    job = _running(jobs, metadata, out)
    if job is None:
        job = _send(jobs, request, metadata, entry_module)
        print(f"Submitted job {job} to {redact_uri(address)}, with out={out}", file=sys.stderr)
    else:
        print(f"Job {job} is running this sweep already.", file=sys.stderr)
    if cluster.detach:
        print(f"The same command with out={out}, without cluster.detach, follows it and fetches")
        print(f"the results. To stop it: ray job stop --address {redact_uri(address)} {job}")
        return 0, None
    code, log = _follow(jobs, job, cluster.wait or PATIENCE_SECONDS)
    if code not in (0, 1):
        return code, None
    here = _fetch(log, plan, out) if KEPT in log else out
    if here is None:
        place = log.partition(KEPT)[2].partition("\n")[0]
        print(
            f"{out} has none of this job's results: they are on {place} With a tracking.uri that "
            "works, the same command fetches them.",
            file=sys.stderr,
        )
    return code, here


def _require_reachable_store(plan: Plan) -> None:
    tracking = plan.settings.tracking
    if tracking.enabled and (sqlite_file(tracking.uri) or "://" not in tracking.uri):
        raise InputError(
            "cluster=job needs a tracking server that the cluster can reach: give "
            "tracking.uri=http://HOST:PORT, or tracking.enabled=false"
        )
    if tracking.enabled and redact_uri(tracking.uri) != tracking.uri:
        raise InputError(
            "Ray saves a job's settings, so tracking.uri must hold no password. Set "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, both "
            "here and on the cluster's head"
        )


def _connect(address: str) -> Any:
    import ray
    import requests

    logging.disable(logging.WARNING)  # Ray narrates each upload, through several loggers
    for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # they would override `address`
        os.environ.pop(variable, None)
    try:
        jobs = ray_private.jobs_client(address)
        theirs = jobs.ray_version()
    except (ConnectionError, requests.RequestException, KeyError) as error:
        if "authenticat" in str(error).lower() or "40" in str(getattr(error, "response", "")):
            raise refusal(address, one_line(error)) from error
        raise InputError(
            f"what listens at {address} is not Ray's dashboard. Its port is usually 8265; the "
            "head's own, 6379, goes with cluster=existing"
        ) from error
    except Exception as error:  # Ray's errors here have no common base
        raise refusal(address, one_line(error)) from error
    if theirs != ray.__version__:  # the job's driver uses the head's Ray, so it may still work
        print(f"The cluster has Ray {theirs}, and this machine {ray.__version__}.", file=sys.stderr)
    jobs.patience = 600.0
    return jobs


def _key(out: Path) -> str:
    """The folder's marker, written on first use."""
    try:
        if not (out / MARKER).exists():
            Folder(out).write(MARKER, secrets.token_hex(6).encode())
        return (out / MARKER).read_text()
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


def _send(jobs: Any, request: JobRequest, metadata: dict[str, str], entry_module: str) -> str:
    settings = request.plan.settings
    if not settings.tracking.enabled:  # an unused URI may still hold a password
        tracking = settings.tracking.model_copy(update={"uri": redact_uri(settings.tracking.uri)})
        settings = settings.model_copy(update={"tracking": tracking})
    request = replace(request, plan=replace(request.plan, settings=settings))
    with tempfile.TemporaryDirectory(prefix="carleman-") as scratch:
        packages, site = shipping.pack(request.plan.fingerprint, Path(scratch))
        # A package too, as Ray would unpack a `working_dir` again under nodes that share a disk.
        Folder(scratch).write(f"{PACKAGE}/__init__.py", b"")
        Folder(scratch).write(f"{PACKAGE}/{FILE}", gzip.compress(request.to_json(), 1))
        packages.append(f"{scratch}/{PACKAGE}")
        environment = {SHIPPED: site.package, "PYTHONUNBUFFERED": "1", **store.PRIVATE}
        try:
            job = jobs.submit_job(
                entrypoint=f"exec python -P -m {entry_module}",
                submission_id=f"carleman-{secrets.token_hex(4)}",
                metadata=metadata,
                runtime_env={"py_modules": packages, "env_vars": environment},
            )
        except (OSError, RuntimeError) as error:
            raise SweepError(f"the cluster did not take the job ({one_line(error, 300)})") from None
    return str(job)


def _follow(jobs: Any, job: str, patience: float) -> tuple[int, str]:
    """The exit code and the log."""
    printed, last_answer = 0, time.monotonic()
    jobs.patience = 20.0
    try:
        while True:
            try:
                info, log = jobs.get_job_info(job), jobs.get_job_logs(job)
            except (OSError, RuntimeError) as error:
                if time.monotonic() - last_answer > patience:
                    raise SweepError(
                        f"lost touch with the cluster ({one_line(error, 200)}). Job {job} may "
                        "still be running; the same command follows it again"
                    ) from None
            else:
                print(redact(log[printed:]), end="", flush=True)
                printed, last_answer = max(printed, len(log)), time.monotonic()
                if info.status.is_terminal():
                    return _exit_code(info), log
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        jobs.stop_job(job)
        print(f"\nInterrupted: job {job} is stopped. The same command resumes it.")
        return 130, ""


def _exit_code(info: Any) -> int:
    if info.status == "SUCCEEDED":
        return 0
    if info.status == "STOPPED":
        return 130
    if info.driver_exit_code in (1, 2, 130):
        return int(info.driver_exit_code)
    cause = str(info.message).partition(", last available logs")[0][:300]
    raise SweepError(f"job {info.submission_id} ended early ({cause}); the same command resumes it")


def _fetch(log: str, plan: Plan, out: Path) -> Path | None:
    """Copy the job's folder into `out`, if the job could leave it in MLflow. Say where it is."""
    run_id = log.rpartition(f"{ARCHIVE} of run ")[2][:32] if f"{ARCHIVE} of run " in log else None
    if run_id is None:
        return None
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=out) as scratch:
        try:
            client = store.client(plan.settings.tracking.uri)
            archive = client.download_artifacts(run_id, ARCHIVE, scratch)
        except Exception as error:  # from MLflow, HTTP or an artifact store
            print(redact(f"The results were not fetched ({one_line(error, 300)})."))
            return None
        fetched = Folder(Path(scratch, "folder"))
        shutil.unpack_archive(archive, fetched.path)
        theirs = fetched.manifest() or {}
        ours = Folder(out).manifest()
        is_taken = ours["id"] != theirs["id"] if ours else any((out / n).exists() for n in CONTENTS)
        if is_taken and not (ours and ours["id"] in theirs["supersedes"]):
            out = out / f"job-{theirs['id'][:8]}"
        shutil.copytree(fetched.path, out, dirs_exist_ok=True)
    print(f"Fetched: {out}")
    return out
