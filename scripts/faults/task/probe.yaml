_target_: lab_tasks.Probe
level: 1
