# A first look: three measures against smooth and kinked functions, in a few seconds.
- - measure=gaussian,laplace,uniform
  - function=relu,sigmoid,cos
  - degree=32
- - measure=freud
  - measure.alpha=1.5,4
  - function=relu,sigmoid,cos
  - degree=32
