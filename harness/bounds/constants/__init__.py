"""The constants of a measure that the envelopes need: moments, M(t) and tails."""
