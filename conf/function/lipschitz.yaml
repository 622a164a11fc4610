_target_: harness.functions.Lipschitz
direction: axis
