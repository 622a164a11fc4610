_target_: labkit.gelu
