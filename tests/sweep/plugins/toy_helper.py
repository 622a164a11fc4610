"""A module that the plug-in imports late, which must reach the nodes all the same."""

OFFSET = 1.0
