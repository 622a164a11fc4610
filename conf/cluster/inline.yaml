_target_: harness.sweep.clusters.Inline
cpus_per_cell: 1  # also the number of BLAS threads
memory_per_cell: null  # such as 2GB; a cell that takes more fails
retries: 2  # after the death of a cell's process, worker or node
