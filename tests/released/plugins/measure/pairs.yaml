_target_: released_plugins.Pairs
path: ???
