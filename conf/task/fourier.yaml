_target_: harness.tasks.fourier.Fourier
measure: gaussian
function: relu
degree: 8
frequencies: 32
seed: 0
