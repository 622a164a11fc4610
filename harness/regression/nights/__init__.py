"""`carleman nightly`: a night, its timings and known answers, and its series in MLflow."""
