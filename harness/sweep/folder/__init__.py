"""The results folder: its records, its table, and taking it for one command."""
