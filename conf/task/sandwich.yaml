_target_: harness.tasks.sandwich.Sandwich
measure: gaussian
function: sign
degree: [2, 4, 8, 16, 32]
precision: auto
seed: 0
