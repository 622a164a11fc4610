_target_: sklearn.model_selection.GridSearchCV
estimator: {_target_: sklearn.tree.DecisionTreeClassifier}
param_grid: {max_depth: [1, 3, 6]}
cv: {_target_: sklearn.model_selection.KFold, n_splits: 3, shuffle: true}
