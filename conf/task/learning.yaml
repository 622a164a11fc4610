_target_: harness.tasks.learning.Learning
measure: gaussian
function: sign
learner: l1
degree: 3
samples: null  # 100, 300, 1000, 3000; of a data file, five sizes up to three quarters of its rows; or auto
noise: 0.0
noise_kind: random  # or near, or far from, the boundary
sigma: 1.0
trials: 20
test_samples: 10000  # fresh points for each trial
epsilon: 0.05
seed: 0
target: baseline  # samples_needed is within epsilon of this, of optimum or of smoothed_baseline; or a risk
max_samples: 100000  # where samples=auto stops
