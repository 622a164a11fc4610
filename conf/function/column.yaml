_target_: harness.functions.Column
name: ???
