_target_: released_plugins.Mish
beta: 1.0
