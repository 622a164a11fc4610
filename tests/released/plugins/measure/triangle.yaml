_target_: released_plugins.Triangle
