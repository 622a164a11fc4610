"""The nights of one suite in MLflow: their lock, their pinned baseline and their verdicts."""

import contextlib
import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.regression.nights.night import SECONDS, Night
from harness.sweep.config.settings import Tracking
from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError, SweepError
from harness.sweep.folder.files import VERDICT
from harness.sweep.folder.locks import held
from harness.sweep.redaction import redact, redact_uri
from harness.sweep.tracking import descriptions, store, views
from harness.sweep.tracking.descriptions import DESCRIPTION, LONGEST_TAG, NIGHTLY, tag_key

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LONGEST_NAME = 100
_JOINED = "carleman.joined."


def one_night_at_a_time(uri: str, wait: float) -> contextlib.AbstractContextManager[None]:
    file = sqlite_file(uri)
    if file:
        path = file.with_name(f"{file.name}.nightly.lock")
    else:
        digest = hashlib.sha256(redact_uri(uri).rstrip("/").encode()).hexdigest()[:16]
        path = Path.home() / ".cache" / "carleman" / f"nightly-{digest}.lock"
    busy = f"another night is running on {redact_uri(uri)}; --wait SECONDS waits for it"
    return held(path, wait, busy, f"cannot write {path}")


def nights_of(client: "MlflowClient", experiment: str, key: str) -> list[Night]:
    """All whose tag `carleman.nightly` is `key`, deleted ones too. No clock decides their order."""
    condition = f"tags.carleman.nightly = '{key}'"
    runs = store.search_runs(client, [experiment], condition, with_deleted=True)
    return sorted(map(Night.of_run, runs), key=lambda night: (night.number, night.started))


class Series:
    def __init__(self, tracking: Tracking, name: str) -> None:
        self.tracking, self.name = tracking, name
        # A tag's key, and a value in a filter, admit few characters.
        self._key = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:_LONGEST_NAME]
        if self._key != name:
            self._key += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
        self._pin, self._counter = f"carleman.baseline.{self._key}", f"carleman.nights.{self._key}"
        with self._using(InputError):
            self._client = store.client(tracking.uri)

    def pinned(self) -> str | None:
        """The run id of the baseline."""
        return self._experiment_tags().get(self._pin)

    def joined(self, pinned_sweep: str) -> set[int]:
        """The nights that joined a baseline. The list outlives any of them."""
        return set(json.loads(self._experiment_tags().get(_JOINED + pinned_sweep, "[]")))

    def nights(self) -> list[Night]:
        with self._using(InputError):
            return nights_of(self._client, self._experiment(), self._key) if self._exists() else []

    def last_number(self, nights: Iterable[Night]) -> int:
        """The counter outlives a night that is deleted for good."""
        counted = int(self._experiment_tags().get(self._counter, 0))
        return max([counted, *(night.number for night in nights)])

    def nights_elsewhere(self) -> Iterator[tuple[str, Night]]:
        """The nights of this name in the store's other experiments, each with its experiment."""
        with self._using(InputError):
            for experiment in store.experiments(self._client):
                if experiment.name != self.tracking.experiment:
                    for night in nights_of(self._client, experiment.experiment_id, self._key):
                        yield experiment.name, night

    def verdict_of(self, night: Night) -> dict[str, Any]:
        with self._using(InputError), tempfile.TemporaryDirectory() as folder:
            file = self._client.download_artifacts(night.run_id, VERDICT, folder)
            return dict(json.loads(Path(file).read_bytes()))

    def record(self, night: Night, files: list[Path]) -> None:
        """Add a night to the series, with the files that it needs to serve as a baseline."""
        from mlflow.entities import Metric

        time = round(1000 * night.started.timestamp())  # fixed, so that a repeat adds nothing
        metrics = [Metric(SECONDS + c, s, time, night.number) for c, s in night.seconds.items()]
        with self._using(SweepError):
            self._log(night.run_id, files)
            self._client.log_batch(night.run_id, metrics)
            self._tag(night.run_id, night.tags() | {NIGHTLY: self._key})
            if night.number > self.last_number(()):
                with store.if_permitted():
                    self._client.set_experiment_tag(self._experiment(), self._counter, night.number)
            if night.base_sweep and night.joined:
                joined = json.dumps(sorted(self.joined(night.base_sweep).union(night.joined)))
                self._client.set_experiment_tag(
                    self._experiment(), _JOINED + night.base_sweep, joined
                )

    def pin(self, run_id: str) -> None:
        with self._using(SweepError):
            self._client.set_experiment_tag(self._experiment(), self._pin, run_id)

    def announce(
        self,
        night: Night,
        reason: str,
        markdown: str,
        cell_runs: Mapping[str, str],
        files: list[Path],
    ) -> None:
        """Show the verdict in the list of runs, and on the run's page.

        `cell_runs` has what went wrong in each cell at fault, by the id of the cell's run.
        """
        verdict = night.verdict.upper() if night.is_bad else night.verdict
        tags = night.tags() | {descriptions.REASON: reason}
        name = f"night {night.number}: {verdict} ({self.name[:_LONGEST_NAME]})"
        with self._using(SweepError):
            self._log(night.run_id, files)
            # Once they are there, its name and its description are the user's to edit.
            if descriptions.REASON not in self._client.get_run(night.run_id).data.tags:
                tags |= {"mlflow.runName": name, DESCRIPTION: markdown}
            self._tag(night.run_id, tags)
            for run_id, fault in cell_runs.items():
                self._tag(run_id, {descriptions.REASON: fault})
                self._fail(run_id)
            if night.is_bad:
                self._fail(night.run_id)
            with store.if_permitted():
                view = views.VIEW + views.NIGHTS
                self._client.set_experiment_tag(self._experiment(), view, views.nights_view())

    def _fail(self, run_id: str) -> None:
        self._client.set_terminated(run_id, "FAILED", self._client.get_run(run_id).info.end_time)

    def _log(self, run_id: str, files: list[Path]) -> None:
        for file in filter(Path.exists, files):
            self._client.log_artifact(run_id, str(file))

    def _tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        from mlflow.entities import RunTag

        entities = [RunTag(tag_key(key), value[:LONGEST_TAG]) for key, value in tags.items()]
        self._client.log_batch(run_id, tags=entities)

    def _exists(self) -> bool:
        """Only a sweep creates the experiment. An empty one would hold a renamed one's name."""
        return self._client.get_experiment_by_name(self.tracking.experiment) is not None

    def _experiment(self) -> str:
        return store.experiment_id(self._client, self.tracking.uri, self.tracking.experiment)

    def _experiment_tags(self) -> dict[str, str]:
        with self._using(InputError):
            return self._client.get_experiment(self._experiment()).tags if self._exists() else {}

    @contextlib.contextmanager
    def _using(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            problem = f"cannot use the tracking store {self.tracking.uri} ({store.cause(error)})"
            raise kind(redact(problem)) from error
