_target_: harness.tasks.calibration.Calibration
