_target_: released_plugins.Kurtosis
measure: gaussian
