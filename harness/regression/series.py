"""The nights of one suite in MLflow: their lock, their pinned baseline and their verdicts."""

import contextlib
import datetime
import hashlib
import itertools
import re
import time
from collections.abc import Iterator
from pathlib import Path

from harness.regression.history import Night
from harness.sweep.config.settings import Tracking
from harness.sweep.errors import InputError, SweepError
from harness.sweep.folder.locks import held
from harness.sweep.redaction import redact
from harness.sweep.tracking import store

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
        """The latest 400, the oldest first."""
        with self._using(InputError):
            runs = store.search_runs(
                self._client, self._experiment, f"tags.carleman.nightly = '{self._key}'"
            )
            latest = list(itertools.islice(runs, _MOST_NIGHTS))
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
            for run in reversed(latest)
        ]

    def record(self, night: Night, baseline: str | None, files: list[Path], pin: bool) -> None:
        """The pin moves last, so that it never names a night whose files are missing."""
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
            if pin:
                key = f"carleman.baseline.{self._key}"
                self._client.set_experiment_tag(self._experiment, key, night.run_id)

    @contextlib.contextmanager
    def _using(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = store.cause(error)
            raise kind(redact(f"cannot use the tracking store {self._uri} ({cause})")) from error
