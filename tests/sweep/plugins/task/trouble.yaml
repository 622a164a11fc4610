_target_: toys.Trouble
act: behave
seed: 0
nap: 0
