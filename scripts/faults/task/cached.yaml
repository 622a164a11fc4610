_target_: lab_tasks.Cached
