_target_: harness.functions.Halfspaces
direction: all
