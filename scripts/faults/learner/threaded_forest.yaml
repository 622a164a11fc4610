_target_: sklearn.ensemble.RandomForestClassifier
n_estimators: 40
n_jobs: 4
