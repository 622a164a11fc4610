_target_: harness.tasks.certificate.Certificate
measure: gaussian
degree: 4
samples: null  # the measure itself
centered: false
whiten: false
lift: null  # the linear forms, as they are
solver: auto
tolerance: 1.0e-7
max_iterations: 2000
seed: 0
