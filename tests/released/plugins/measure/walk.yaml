_target_: released_plugins.Walk
dim: 2
