"""A results folder as MLflow runs: one parent, and one child for each cell.

The store is the truth about what was uploaded, and every step can be repeated, so an upload may
stop anywhere and start again.
"""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from harness.sweep import provenance
from harness.sweep.declaration import Declaration
from harness.sweep.folder.declared import Declarations, defaults_of
from harness.sweep.folder.files import CONFIG, FORMAT, MANIFEST, TABLE, Folder
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import as_text
from harness.sweep.labels import escaped
from harness.sweep.tracking import descriptions, store, views
from harness.sweep.tracking.descriptions import DESCRIPTION, LONGEST_TAG, SUPERSEDED, tag_key
from harness.sweep.tracking.metrics import metric_points
from harness.sweep.tracking.mlflow_private import Tables, WholeRun

_PARENT = "mlflow.parentRunId"
_OUR_NAME, _STATUS = "carleman.name", "carleman.status"
_MOST_VIEWS = 100
_LONGEST_MESSAGE = 1000


class _Child(NamedTuple):
    run_id: str
    state: str
    attempt: str | None
    status: str | None
    name: str
    our_name: str | None
    """The one that `_arrange` gave it. The user may have chosen another since."""
    metrics: frozenset[str]


class Runs:
    def __init__(self, uri: str, experiment: str, folder: Folder) -> None:
        """Find or create the folder's parent run."""
        self._folder = folder
        self._manifest = folder.manifest() or {}
        self._night = folder.night()
        self._mark = descriptions.night_mark(self._night)
        self._client = store.client(uri)
        self.experiment_id = store.experiment_id(self._client, uri, self._name_today(experiment))
        self._tables = Tables.of(uri, self.experiment_id) if store.is_sql(uri) else None
        if self._tables is None:
            self._drop_old_views()
        self._children: dict[str, _Child] = {}
        self._named: dict[str, descriptions.Named] = {}
        self._declarations = Declarations(self._manifest)
        self._declared: dict[str, Declaration] = {}
        for old in self._manifest["supersedes"]:
            self._mark_sweep(old)
        self.parent_id = self._open_parent()
        self._find_children()

    def upload(self, record: Record) -> str:
        """Make the cell's one run match its record, and return the run's id."""
        state, attempt = "FAILED" if record.failed else "FINISHED", repr(record.finished)
        declared = self._note(record)
        child = self._children.get(record.cell)
        if child and (child.state, child.attempt) == (state, attempt):
            return child.run_id
        if child and child.attempt != attempt and child.status != "failed":
            self._discard(child.run_id)  # its metrics are another attempt's, and cannot be removed
            child = None
        tags, end = self._cell_tags(record), round(record.finished * 1000)
        tags[DESCRIPTION] = descriptions.description(record, declared)[:LONGEST_TAG]
        keys = {"task": record.task, **record.keys}
        points = metric_points(record, declared)
        run = WholeRun(
            name=child.name if child else self._mark + self._named[record.cell].name,
            state=state,
            start=end - round(record.seconds * 1000),
            end=end,
            tags=tags,
            parameters={tag_key(key): as_text(value)[:LONGEST_TAG] for key, value in keys.items()},
            points=[(tag_key(key), value, step) for key, value, step in points],
        )
        if child is None and self._tables:
            run_id = self._tables.add(run, partial(self._log_files, record))
        else:
            run_id = self._log(run, record, child)
        metrics = frozenset(name for name, *_ in run.points)
        our_name = child.our_name if child else None
        self._children[record.cell] = _Child(
            run_id, state, attempt, "", run.name, our_name, metrics
        )
        return run_id

    def _log(self, run: WholeRun, record: Record, child: _Child | None) -> str:
        """Through the client, into a new run or the `child`. Return the run's id."""
        if child is None:
            stored = self._client.create_run(self.experiment_id, run.start, run.tags, run.name)
        else:
            self._client.update_run(child.run_id, "RUNNING")
            stored = self._client.get_run(child.run_id)
        run_id = stored.info.run_id
        self._client.log_batch(
            run_id,
            # With a fixed time, a point that is logged twice is stored once.
            [Metric(name, value, run.end, step) for name, value, step in run.points],
            # Parameters cannot be logged anew.
            [] if stored.data.params else [Param(*pair) for pair in run.parameters.items()],
            [RunTag(*pair) for pair in run.tags.items()] if child else [],
        )
        self._log_files(record, stored.info.artifact_uri)
        self._client.set_terminated(run_id, run.state, run.end)
        return run_id

    def _log_files(self, record: Record, artifact_uri: str) -> None:
        for name in record.artifacts:
            store.files_of(self._client, artifact_uri).log_artifact(str(self._folder.path / name))

    def _drop_old_views(self) -> None:
        """A server reads all of an experiment's views for each run that it creates."""
        with store.if_permitted():
            tags = self._client.get_experiment(self.experiment_id).tags
            for key in views.views_of_sweeps(tags)[_MOST_VIEWS:]:
                self._client.delete_experiment_tag(self.experiment_id, key)

    def _note(self, record: Record) -> Declaration:
        """Keep what names a cell, and give its task's declaration."""
        declared = self._declared.get(record.task)
        if declared is None or not declared.columns:
            declared = self._declarations.of(record.task, [*record.columns], record)
            self._declared[record.task] = declared
        keys = record.keys | defaults_of(record.keys, declared, self._manifest) | record.keys
        self._named[record.cell] = descriptions.Named(
            record.task, descriptions.run_name(record), keys
        )
        return declared

    def _arrange(self) -> None:
        """Now that all the cells are known, name them apart, and save a view of them."""
        cells = [cell for cell in self._manifest["cells"] if cell in self._children]
        for record in map(self._folder.record, set(cells) - self._named.keys()):
            if record:
                self._note(record)
        cells = [cell for cell in cells if cell in self._named]
        names = descriptions.distinct_names([self._named[cell] for cell in cells], self._mark)
        for cell, name in zip(cells, names, strict=True):
            child = self._children[cell]
            is_ours = child.name in (self._mark + self._named[cell].name, child.our_name)
            if is_ours and child.name != name:
                tags = [RunTag(_OUR_NAME, name), RunTag("mlflow.runName", name)]
                self._client.log_batch(child.run_id, tags=tags)
                self._children[cell] = child._replace(name=name, our_name=name)
        logged = set[str]().union(*(child.metrics for child in self._children.values()))
        view = views.saved_view(
            self.parent_id,
            self._mark + self._names()[-1],
            self._declared.values(),
            logged,
            bool(self._night),
        )
        with store.if_permitted():
            key = views.VIEW + self.parent_id
            self._client.set_experiment_tag(self.experiment_id, key, view)

    def close(self, state: str, counts: dict[str, int], is_cut_short: bool) -> None:
        """End the parent, with the folder's files unless this command was cut short."""
        self._mark_extended()
        for cell, child in self._children.items():
            if child.state == "RUNNING":
                self._client.set_terminated(child.run_id, "KILLED")
                self._children[cell] = child._replace(state="KILLED")
        if not is_cut_short:
            self._arrange()
            plots = sorted((self._folder.path / "plots").glob("[!.]*"))
            for file in (self._folder.path / name for name in (TABLE, MANIFEST, CONFIG)):
                self._client.log_artifact(self.parent_id, str(file))
            for file in plots:
                self._client.log_artifact(self.parent_id, str(file), "plots")
        for name, value in counts.items():
            step = len(self._manifest["invocations"]) - 1
            self._client.log_metric(self.parent_id, name, value, step=step)
        # A copy of the folder shares the parent, and may have added a cell that failed.
        if state == "FINISHED" and any(each.state == "FAILED" for each in self._children.values()):
            state = "FAILED"
        self._client.set_terminated(self.parent_id, state)

    def _name_today(self, experiment: str) -> str:
        """An experiment may have been renamed since the folder's runs went into it.

        Nights are the exception, since their series goes by the name.
        """
        runs = self._folder.runs()
        recorded = runs.get("experiment") or self._folder.experiment()
        if recorded == experiment and "parent" in runs and not self._night:
            with suppress(MlflowException):  # this store does not have the run
                number = self._client.get_run(runs["parent"]).info.experiment_id
                return self._client.get_experiment(number).name
        return experiment

    def _names(self) -> list[str]:
        """The sweep's, after each of its commands."""
        commands = (invocation["command"] for invocation in self._manifest["invocations"])
        return [descriptions.sweep_name(each, self._folder.path.name) for each in commands]

    def _mark_sweep(self, sweep: str) -> None:
        """The runs of one that was set aside. Its parent is last, and so marks the end.

        A night is never superseded: it stays part of the history, and may be the baseline.
        """
        of_sweep = f"tags.carleman.sweep = '{sweep}'"
        for run in self._search(f"{of_sweep} and status = 'RUNNING'"):
            self._client.set_terminated(run.info.run_id, "KILLED")
        if self._night:
            return
        parents = self._search(f"{of_sweep} and tags.carleman.kind = 'sweep'")
        sweeps = (run for run in parents if descriptions.NIGHTLY not in run.data.tags)
        if any(run.data.tags.get(_STATUS) != SUPERSEDED for run in sweeps):
            runs = sorted(self._search(of_sweep), key=lambda run: _PARENT not in run.data.tags)
            for run in (run for run in runs if run.data.tags.get(_STATUS) != SUPERSEDED):
                self._mark_superseded(run.info.run_id, run.info.run_name, self._manifest["id"])

    def _mark_superseded(self, run_id: str, name: str, successor: str) -> None:
        tags = {_STATUS: SUPERSEDED, "carleman.superseded_by": successor}
        tags["mlflow.runName"] = f"{SUPERSEDED}: {name}"
        with store.if_permitted():
            self._client.log_batch(run_id, tags=[RunTag(*pair) for pair in tags.items()])

    def _mark_extended(self) -> None:
        """The runs of the cells that have given way to larger ones since the parent was opened."""
        self._manifest = self._folder.manifest() or self._manifest
        extended = self._manifest.get("extended", {})
        for cell in (extended.keys() & self._children.keys()) - {*self._manifest["cells"]}:
            child = self._children.pop(cell)
            self._mark_superseded(child.run_id, child.name, extended[cell])

    def _open_parent(self) -> str:
        last = self._manifest["invocations"][-1]
        tags = self._provenance(last) | {
            "carleman.kind": "sweep",
            "carleman.command": last["command"][:LONGEST_TAG],
            "carleman.out": str(self._folder.path),
        }
        parents = self._parents()
        if not parents:
            tags[DESCRIPTION] = escaped(f"{last['command']} wrote {self._folder.path}")[
                :LONGEST_TAG
            ]
            return self._client.create_run(
                self.experiment_id, self._start(), tags, self._names()[-1]
            ).info.run_id
        parent = parents[0].info.run_id
        for twin in parents[1:]:
            self._discard(twin.info.run_id)
        if parents[0].info.run_name in self._names():  # else the user has chosen it
            tags["mlflow.runName"] = self._names()[-1]
        self._client.update_run(parent, "RUNNING")
        self._client.log_batch(parent, tags=[RunTag(key, value) for key, value in tags.items()])
        return parent

    def _parents(self) -> list[Run]:
        """The oldest first. If all are deleted, one is restored, so that its id stays good."""
        found = self._search(self._of_kind("sweep"), with_deleted=True)
        parents = sorted(found, key=lambda run: run.info.start_time)
        active = [run for run in parents if run.info.lifecycle_stage == "active"]
        if active:
            return active
        recorded = self._folder.runs().get("parent")
        for run in sorted(parents, key=lambda run: run.info.run_id != recorded):
            with store.if_permitted():
                self._client.restore_run(run.info.run_id)
                return [run]
        return []

    def _find_children(self) -> None:
        """Those of a parent that is gone for good are adopted, and twins are discarded."""
        found = self._search(f"{self._of_kind('cell')} and tags.{_STATUS} != '{SUPERSEDED}'")
        for run in sorted(found, key=lambda run: run.data.tags.get(_PARENT) != self.parent_id):
            tags, info = run.data.tags, run.info
            if tags["carleman.cell"] in self._children:
                self._discard(info.run_id)
                continue
            if tags.get(_PARENT) != self.parent_id:
                self._client.set_tag(info.run_id, _PARENT, self.parent_id)
            self._children[tags["carleman.cell"]] = _Child(
                info.run_id,
                info.status,
                tags.get("carleman.attempt"),
                tags.get(_STATUS),
                info.run_name,
                tags.get(_OUR_NAME),
                frozenset(run.data.metrics),
            )

    def _start(self) -> int:
        """When the sweep began, which may be long before it is uploaded."""
        started = datetime.datetime.fromisoformat(self._manifest["invocations"][0]["started"])
        return round(1000 * started.timestamp())

    def _search(self, condition: str, with_deleted: bool = False) -> Iterator[Run]:
        return store.search_runs(self._client, [self.experiment_id], condition, with_deleted)

    def _of_kind(self, kind: str) -> str:
        """The condition that finds this sweep's parent runs, or its cells'."""
        return f"tags.carleman.sweep = '{self._manifest['id']}' and tags.carleman.kind = '{kind}'"

    def _discard(self, run_id: str) -> None:
        self._client.set_terminated(run_id, "KILLED")
        self._client.delete_run(run_id)

    def _provenance(self, invocation: dict[str, Any]) -> dict[str, str]:
        commits = provenance.by_name(invocation.get("repositories", {}))
        return {
            "carleman.format": str(FORMAT),
            "carleman.sweep": self._manifest["id"],
            "mlflow.source.name": "carleman",
            "mlflow.source.git.commit": next(iter(commits.values()), invocation["commit"]),
            "commit": invocation["commit"],
            **{
                tag_key(f"commit.{name.removeprefix(provenance.REPOSITORY)}"): commit
                for name, commit in commits.items()
            },
            "host": invocation["host"],
            **{f"version.{name}": version for name, version in invocation["versions"].items()},
        }

    def _cell_tags(self, record: Record) -> dict[str, str]:
        worst = next(s for s in ("failed", "undefined", "unresolved", "ok") if s in record.statuses)
        of_night = {"carleman.night": str(self._night)} if self._night else {}
        method = record.columns.get("method", [None])[-1]
        of_method = {"carleman.method": str(method)[:_LONGEST_MESSAGE]} if method else {}
        message = " ".join([*record.violations[:1], descriptions.last_message(record)])
        return (
            self._provenance(self._manifest["invocations"][record.invocation])
            | of_night
            | of_method
            | {
                _PARENT: self.parent_id,
                "host": record.host,
                "carleman.kind": "cell",
                "carleman.cell": record.cell,
                "carleman.attempt": repr(record.finished),
                _STATUS: worst,
                "carleman.message": message.strip()[:_LONGEST_MESSAGE],
            }
        )
