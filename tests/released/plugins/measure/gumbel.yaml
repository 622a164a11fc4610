_target_: released_plugins.Gumbel
