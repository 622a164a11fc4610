"""MLflow: the store, the runs, the uploader and the UI."""
