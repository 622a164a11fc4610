_target_: released_plugins.Variance
measure: gaussian
