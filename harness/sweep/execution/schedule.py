"""Which cells go out when: long ones first, cheap ones in batches, lost ones again."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from harness.sweep import provenance
from harness.sweep.cell import Cell
from harness.sweep.execution.supervisor import Report
from harness.sweep.execution.workers import Batch, Workers
from harness.sweep.folder.record import Outcome

_BATCH_SECONDS = 0.25
_BATCH_CELLS = 100


class Schedule:
    def __init__(self, cells: Iterable[Cell], retries: int, note: Callable[[str], None]) -> None:
        self._queue = deque(sorted(cells, key=lambda cell: -cell.cost))
        self._retries, self._note = retries, note
        self._alone: set[str] = set()
        self._deaths: Counter[str] = Counter()
        self._pace: dict[str, tuple[float, float]] = {}

    def run(self, workers: Workers) -> Iterator[tuple[Cell, Outcome, int] | None]:
        """Each cell once, with its last outcome and its number of attempts; None while waiting."""
        in_flight = 0
        while self._queue or in_flight:
            while self._queue and in_flight < workers.window:
                workers.submit(self._next_batch(workers.slots))
                in_flight += 1
            for batch, report in workers.collect():
                in_flight -= 1
                yield from self._settle(batch, report)
            yield None

    def _next_batch(self, slots: int) -> Batch:
        batch = [self._queue.popleft()]
        seconds = self._expected_seconds(batch[0])
        most = min(_BATCH_CELLS, len(self._queue) // (2 * slots))  # leave work for the others
        while len(batch) < most:
            seconds += self._expected_seconds(self._queue[0])
            if seconds > _BATCH_SECONDS:
                break
            batch.append(self._queue.popleft())
        return batch

    def _expected_seconds(self, cell: Cell) -> float:
        """Its cost, scaled by how its task's recent cells compared with theirs."""
        if cell.id in self._alone or cell.task.option not in self._pace:
            return float("inf")
        seconds, cost = self._pace[cell.task.option]
        return cell.cost * seconds / cost

    def _settle(self, batch: Batch, report: Report | str) -> Iterator[tuple[Cell, Outcome, int]]:
        if isinstance(report, str):
            # A loss counts against a cell only when it travelled alone.
            self._alone.update(cell.id for cell in batch)
            outcomes = [Outcome(failure=report, died=True)] if len(batch) == 1 else []
        else:
            outcomes = report.outcomes
            self._compare_versions(report)
        self._queue.extendleft(reversed(batch[len(outcomes) :]))
        for cell, outcome in zip(batch, outcomes, strict=False):
            attempts = self._deaths[cell.id] + 1
            if outcome.died and attempts <= self._retries:
                self._deaths[cell.id] += 1
                self._alone.add(cell.id)
                self._queue.appendleft(cell)
                continue
            if outcome.failure is None:
                seconds, cost = self._pace.get(cell.task.option, (0.0, 0.0))
                recent = (0.9 * seconds + outcome.seconds, 0.9 * cost + cell.cost)
                self._pace[cell.task.option] = recent
            yield cell, outcome, attempts

    def _compare_versions(self, report: Report) -> None:
        for name in provenance.NUMERICAL:
            here, there = provenance.versions().get(name), report.versions.get(name)
            if here != there:
                node = f"{report.outcomes[0].host} has {name} {there or 'missing'}"
                self._note(f"Node {node}, the driver {here}: last digits may differ.")
