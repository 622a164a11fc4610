"""Which cells go out when: long ones first, cheap ones in batches, lost ones again."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from harness.sweep import provenance
from harness.sweep.cell import Cell
from harness.sweep.execution.sharing import SharedCell, Unfinished
from harness.sweep.execution.supervisor import Report, timed_out
from harness.sweep.execution.workers import Batch, Workers
from harness.sweep.folder.record import Attempt
from harness.sweep.parts import Part

_BATCH_SECONDS = 0.25
_BATCH_CELLS = 100
_MEMORY = 0.9
"""The weight that a task's pace so far keeps when one more cell ends."""


class Schedule:
    def __init__(
        self,
        cells: Iterable[Cell],
        retries: int,
        note: Callable[[str], None],
        share: bool = False,
        on_outcome: Callable[[Attempt], None] = lambda _: None,
    ) -> None:
        """With `share`, idle workers take part in the loops of the last long cells.

        `on_outcome` hears of every attempt and part, and not only of those that end a cell.
        """
        self._on_outcome = on_outcome
        self._queue = deque(sorted(cells, key=lambda cell: -cell.cost))
        self._queued_cost = sum(cell.cost for cell in self._queue)
        self._retries, self._note, self._share = retries, note, share
        self._alone: set[str] = set()
        self._deaths: Counter[tuple[str, Part]] = Counter()
        self._pace: dict[str, tuple[float, float]] = {}
        self._shared: dict[str, SharedCell | None] = {}
        """None for one that has ended, whose other parts are of no use."""

    def run(self, workers: Workers) -> Iterator[tuple[Cell, Attempt, int] | None]:
        """Each cell once, with its last outcome and its number of attempts; None while waiting."""
        in_flight = 0
        while self._queue or in_flight:
            self._slots = workers.slots
            while self._queue and in_flight < workers.window:
                workers.submit(self._next_batch())
                in_flight += 1
            for batch, report in workers.collect():
                in_flight -= 1
                yield from self._settle(batch, report)
            yield None

    def _next_batch(self) -> Batch:
        batch = [self._take()]
        seconds = self._expected_seconds(batch[0])
        most = min(_BATCH_CELLS, len(self._queue) // (2 * self._slots))  # leave others some work
        while len(batch) < most:
            seconds += self._expected_seconds(self._queue[0])
            if seconds > _BATCH_SECONDS:
                break
            batch.append(self._take())
        return batch

    def _take(self) -> Cell:
        """The next cell. It may share its loops if the other workers would run out of work."""
        cell = self._queue.popleft()
        self._queued_cost -= cell.cost
        is_late = cell.cost * (self._slots - 1) > max(self._queued_cost, 0)
        if self._share and is_late and cell.part is None:
            return replace(cell, part=Part())
        return cell

    def _put_first(self, cells: Batch) -> None:
        self._queue.extendleft(reversed(cells))
        self._queued_cost += sum(cell.cost for cell in cells)

    def _expected_seconds(self, cell: Cell) -> float:
        """Its cost, scaled by how its task's recent cells compared with theirs."""
        if cell.id in self._alone or cell.task.option not in self._pace:
            return float("inf")
        seconds, cost = self._pace[cell.task.option]
        return cell.cost * seconds / cost

    def _settle(self, batch: Batch, report: Report | str) -> Iterator[tuple[Cell, Attempt, int]]:
        if isinstance(report, str):
            # A loss counts against a cell only when it travelled alone.
            self._alone.update(cell.id for cell in batch)
            outcomes = [Attempt(failure=report, died=True)] if len(batch) == 1 else []
        else:
            outcomes = report.outcomes
            self._compare_versions(report)
        self._put_first(batch[len(outcomes) :])
        for cell, outcome in zip(batch, outcomes, strict=False):
            self._on_outcome(outcome)
            if self._shared.get(cell.id, True) is None:
                continue
            piece = (cell.id, cell.part or Part())
            attempts = self._deaths[piece] + 1
            if outcome.died and attempts <= self._retries:
                self._deaths[piece] += 1
                self._alone.add(cell.id)
                self._put_first([cell])
                continue
            ended = self._joined(cell, outcome)
            if not ended:
                continue
            if ended.failure is None:
                seconds, cost = self._pace.get(cell.task.option, (0.0, 0.0))
                recent = (_MEMORY * seconds + ended.seconds, _MEMORY * cost + cell.cost)
                self._pace[cell.task.option] = recent
            yield cell, ended, attempts

    def _joined(self, cell: Cell, outcome: Attempt) -> Attempt | None:
        """The whole cell's outcome, with the time of all its parts; None if it goes on."""
        if cell.id not in self._shared and not isinstance(outcome, Unfinished):
            return outcome
        shared = self._shared[cell.id] = self._shared.get(cell.id) or SharedCell(cell)
        shared.seconds += outcome.seconds
        if outcome.failure is None and cell.timeout and shared.seconds > cell.timeout:
            outcome = Attempt(failure=timed_out(cell.timeout), host=outcome.host)
        if isinstance(outcome, Unfinished):
            self._alone.add(cell.id)
            self._put_first(shared.advance(cell.part or Part(), outcome, self._slots))
            return None
        self._shared[cell.id] = None
        self._queue = deque(other for other in self._queue if other.id != cell.id)
        self._queued_cost = sum(other.cost for other in self._queue)
        return replace(outcome, seconds=shared.seconds)

    def _compare_versions(self, report: Report) -> None:
        for name in provenance.NUMERICAL:
            here, there = provenance.versions().get(name), report.versions.get(name)
            if here != there:
                node = f"{report.outcomes[0].host} has {name} {there or 'missing'}"
                self._note(f"Node {node}, the driver {here}: last digits may differ.")
