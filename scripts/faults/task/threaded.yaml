_target_: lab_tasks.Threaded
