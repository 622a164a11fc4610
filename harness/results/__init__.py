"""Stored results, read back from a folder, a table or an MLflow run."""
