"""Running cells: the schedule, the workers and the processes that they watch."""
