_target_: released_plugins.Shrunk
factor: 0.5
