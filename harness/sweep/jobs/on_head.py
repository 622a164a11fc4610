"""A job's driver, on the cluster's head."""

import contextlib
import gzip
import importlib.resources
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness.sweep import provenance
from harness.sweep.clusters import Existing, Job
from harness.sweep.clusters.joining import SHIPPED
from harness.sweep.driver import SweepResult
from harness.sweep.errors import one_line
from harness.sweep.execution.site import Site
from harness.sweep.jobs.request import ARCHIVE, FILE, KEPT, MARKER, PACKAGE, JobRequest
from harness.sweep.plan import Plan
from harness.sweep.redaction import keep_secret, redact
from harness.sweep.tracking import store


def drive(run: Callable[[Plan, bool], SweepResult]) -> int:
    """Run the sweep that `submit` sent."""
    sent = importlib.resources.files(PACKAGE).joinpath(FILE).read_bytes()
    request = JobRequest.from_json(gzip.decompress(sent))
    keep_secret([cell.secrets for cell in request.plan.cells])
    sys.path.extend(map(str, Site(package=os.environ[SHIPPED]).plugin_folders()))
    settings, job = request.plan.settings, request.plan.settings.cluster
    assert isinstance(job, Job)
    out, is_shared = request.out, False
    with contextlib.suppress(OSError):
        is_shared = job.folder is None and (out / MARKER).read_text() == request.key
    if not is_shared:
        out = Path(job.folder or "~/carleman-results").expanduser() / f"{out.name}-{request.key}"
        print(f"{KEPT}{provenance.host()}, in {out}.")
    here = Existing.model_validate(
        job.model_dump(exclude={"detach", "folder"}) | {"address": "auto"}
    )
    settings = settings.model_copy(update={"cluster": here, "out": out.resolve()})
    result = run(replace(request.plan, settings=settings), request.fresh)
    if not is_shared and result.parent_run_id and not (result.interrupted or result.tracking_error):
        _leave_in_mlflow(result, settings.tracking.uri)
    return result.exit_code


def _leave_in_mlflow(result: SweepResult, uri: str) -> None:
    with tempfile.TemporaryDirectory(prefix="carleman-") as scratch:
        copy, skipped = Path(scratch, "folder"), shutil.ignore_patterns(".*", "superseded")
        shutil.copytree(result.out, copy, ignore=skipped)
        archive = shutil.make_archive(str(copy), "zip", copy)
        try:
            store.client(uri).log_artifact(str(result.parent_run_id), archive)
        except Exception as error:  # from MLflow, HTTP or an artifact store
            print(redact(f"The folder was not copied to MLflow ({one_line(error, 300)})."))
        else:
            print(f"The folder is {ARCHIVE} of run {result.parent_run_id}.")
