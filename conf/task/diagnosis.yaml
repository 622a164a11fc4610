_target_: harness.tasks.diagnosis.Diagnosis
measure: gaussian
degree: 32
