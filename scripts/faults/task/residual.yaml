_target_: planted_faults.Residual
measure: gaussian
function: relu
degree: 32
precision: auto
epsilon: 1e-3
seed: 0
bounds: true
