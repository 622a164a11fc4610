"""Anderson's acceleration of a fixed-point iteration x ← x + step(x)."""

import numpy as np

from harness.parameters import Floats

_MEMORY = 10
_RIDGE = 1e-8
_SINGLE_RIDGE = 1e-6
"""It covers the rounding of products in single precision."""
_LEAST_RIDGE = 1e-100


class Anderson:
    """Mixes the last few iterates so as to cancel their steps, and takes back a mix that fails."""

    def __init__(self, size: int) -> None:
        # Differences need few digits, and at single precision they are read twice as fast.
        self._step_changes = np.empty((_MEMORY, size), dtype=np.float32)
        self._target_changes = np.empty((_MEMORY, size), dtype=np.float32)
        self._products = np.zeros((_MEMORY, _MEMORY))
        self._spans = np.zeros(_MEMORY)
        self._step, self._target = np.empty(size), np.empty(size)
        self.restart()

    def restart(self) -> None:
        self._stored, self._length = -1, np.inf

    def advance(self, point: Floats, step: Floats, length: float) -> None:
        """Move `point`, given its step and that step's norm."""
        point, step = point.reshape(-1), step.reshape(-1)
        if self._stored > 0 and length > self._length:
            point[:] = self._target
            self.restart()
            return
        point += step
        slot, self._stored = self._stored % _MEMORY, self._stored + 1
        if self._stored:
            np.subtract(step, self._step, out=self._step_changes[slot])
            np.subtract(point, self._target, out=self._target_changes[slot])
        self._step[:], self._target[:], self._length = step, point, length
        if not self._stored:
            return
        used = min(self._stored, _MEMORY)
        changes, moves = self._step_changes[:used], self._target_changes[:used]
        self._products[slot, :used] = self._products[:used, slot] = changes @ changes[slot]
        self._spans[slot] = moves[slot] @ moves[slot]
        products = self._products[:used, :used]
        ridge = (
            _RIDGE * self._spans[:used].sum() + _SINGLE_RIDGE * np.trace(products) + _LEAST_RIDGE
        )
        mix = np.linalg.solve(products + ridge * np.eye(used), changes @ step.astype(np.float32))
        point -= mix.astype(np.float32) @ moves
