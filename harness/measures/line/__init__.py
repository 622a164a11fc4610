"""The named laws on the line, and those of scipy.stats."""
