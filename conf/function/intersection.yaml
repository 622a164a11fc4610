_target_: harness.functions.Intersection
k: 2
margin: 0.1
direction: axis
