"""The nights of one suite in MLflow: their lock, their pinned baseline and their verdicts."""

import contextlib
import datetime
import hashlib
import itertools
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.regression.history import Night
from harness.sweep.config.settings import Tracking
from harness.sweep.errors import InputError, SweepError
from harness.sweep.folder.locks import held
from harness.sweep.redaction import redact
from harness.sweep.tracking import store
from harness.sweep.tracking.descriptions import DESCRIPTION, LONGEST_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient

_METRIC = "scaled_seconds."
_MOST_NIGHTS = 400


def one_night_at_a_time(uri: str, wait: float) -> contextlib.AbstractContextManager[None]:
    if file := store.sqlite_file(uri):
        path = file.with_name(f"{file.name}.nightly.lock")
    else:
        digest = hashlib.sha256(redact(uri).rstrip("/").encode()).hexdigest()[:16]
        path = Path.home() / ".cache" / "carleman" / f"nightly-{digest}.lock"
    busy = f"another night is running on {redact(uri)}; --wait SECONDS waits for it"
    return held(path, wait, busy, f"cannot write {path}")


def nights_of(client: "MlflowClient", experiment: str, key: str) -> list[Night]:
    """The latest 400 whose tag `carleman.nightly` is `key`, the oldest first."""
    runs = store.search_runs(client, experiment, f"tags.carleman.nightly = '{key}'")
    return [
        Night(
            int(run.data.tags["carleman.night"]),
            run.info.run_id,
            datetime.datetime.fromtimestamp(run.info.start_time / 1000),
            run.data.tags["commit"],
            run.data.tags["host"],
            run.data.tags["carleman.verdict"],
            {
                name.removeprefix(_METRIC): value
                for name, value in run.data.metrics.items()
                if name.startswith(_METRIC)
            },
        )
        for run in reversed(list(itertools.islice(runs, _MOST_NIGHTS)))
    ]


class Series:
    def __init__(self, tracking: Tracking, name: str) -> None:
        self.name = name
        # A tag's key, and a value in a filter, admit few characters.
        self._key = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:100]
        if self._key != name:
            self._key += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
        self._uri = tracking.uri
        with self._using(InputError):
            self._client = store.client(tracking.uri)
            self._experiment = store.experiment_id(self._client, tracking.uri, tracking.experiment)

    def baseline(self) -> str | None:
        with self._using(InputError):
            tags = self._client.get_experiment(self._experiment).tags
        return tags.get(f"carleman.baseline.{self._key}")

    def nights(self) -> list[Night]:
        with self._using(InputError):
            return nights_of(self._client, self._experiment, self._key)

    def record(self, night: Night, baseline: str | None, files: list[Path]) -> None:
        """Add a night to the series, with the files that it needs to serve as a baseline."""
        from mlflow.entities import Metric, RunTag

        tags = {"nightly": self._key, "night": night.number, "verdict": night.verdict}
        tags |= {"baseline": baseline} if baseline else {}
        now = round(1000 * time.time())
        with self._using(SweepError):
            for file in files:
                self._client.log_artifact(night.run_id, str(file))
            self._client.log_batch(
                night.run_id,
                [Metric(_METRIC + cell, s, now, night.number) for cell, s in night.seconds.items()],
                tags=[RunTag(f"carleman.{name}", str(value)) for name, value in tags.items()],
            )

    def pin(self, run_id: str) -> None:
        with self._using(SweepError):
            key = f"carleman.baseline.{self._key}"
            self._client.set_experiment_tag(self._experiment, key, run_id)

    def announce(self, night: Night, markdown: str, files: list[Path]) -> None:
        """Show the verdict in the list of runs, and on the run's page."""
        from mlflow.entities import RunTag

        verdict = night.verdict.upper() if night.is_bad else night.verdict
        tags = {
            "carleman.verdict": night.verdict,
            "mlflow.runName": f"night {night.number}: {verdict} ({self.name[:100]})",
            DESCRIPTION: markdown[:LONGEST_TAG],
        }
        with self._using(SweepError):
            for file in files:
                self._client.log_artifact(night.run_id, str(file))
            self._client.log_batch(night.run_id, tags=[RunTag(*tag) for tag in tags.items()])
            if night.is_bad:
                self._client.set_terminated(night.run_id, "FAILED")

    @contextlib.contextmanager
    def _using(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = store.cause(error)
            raise kind(redact(f"cannot use the tracking store {self._uri} ({cause})")) from error
