defaults: [inline, _self_]
_target_: harness.sweep.clusters.Local
cpus: null  # all of this machine's
