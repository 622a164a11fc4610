_target_: harness.tasks.residual.Residual
measure: gaussian
function: relu
degree: 32
precision: auto
epsilon: 0.01
seed: 0
