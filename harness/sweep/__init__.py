"""Grid → cells → workers → results folder and MLflow. This package knows no mathematics."""
