"""Going on with a results folder: what it may take, and what its cells merge with."""
