_target_: harness.tasks.rates.Rates
measure: gaussian
function: relu
degree: 128
precision: auto
seed: 0
