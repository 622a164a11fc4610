_target_: harness.functions.Lipschitz
direction: all
