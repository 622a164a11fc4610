_target_: toys.Powers
shape: disc
degree: 2
seed: 0
random: false
limit: null
