defaults: [inline, _self_]
_target_: harness.sweep.clusters.Existing
address: ???  # the head's host:6379, auto, or ray://host:10001
wait: 0  # seconds to wait for an autoscaler to add a node that fits a cell
