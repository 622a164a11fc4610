# The keys of a whole sweep. The keys of a cell, with their defaults, are in task/<task>.yaml.
task: residual
cluster: local
out: null  # a new folder under results/
timeout: null  # seconds that one cell may take
tracking:
  uri: null  # MLFLOW_TRACKING_URI, or else sqlite:///mlflow.db
  experiment: carleman
  enabled: true
