# Theorem E.1: the certified constant against the sample size, the dimension and the degree.
- - task=certificate
  - measure=gaussian,uniform,rademacher,laplace,student_t,contaminated
  - measure.dim=2,4,8,16
  - samples=[30,100,300,1000,3000,10000,30000]
# Each measure itself, which its samples approach.
- - task=certificate
  - measure=gaussian,uniform,rademacher,laplace,student_t,contaminated
  - measure.dim=2,4,8,16
# One more doubling of the dimension, and then two that need the spectral solver.
- - task=certificate
  - measure=gaussian
  - measure.dim=32
  - samples=[30,100,300,1000,3000,10000,30000]
- - task=certificate
  - measure=gaussian
  - measure.dim=128,256
  - samples=[30,100,300,1000,3000,10000]
- - task=certificate
  - measure=gaussian
  - measure.dim=32
# Against the degree, where the scale of a sub-Gaussian measure stays bounded.
- - task=certificate
  - measure=gaussian,uniform,rademacher,laplace,student_t,contaminated
  - measure.dim=4
  - degree=2,6,8,10,12
  - samples=[100,1000,10000]
- - task=certificate
  - measure=gaussian,uniform,rademacher,laplace,student_t,contaminated
  - measure.dim=4
  - degree=2,6,8,10,12
# Hypercontractivity under each tail. Student's law has the moments for lifts up to 4.
- - task=certificate
  - measure=uniform,gaussian,freud,laplace,lognormal,student_t
  - measure.alpha=1.5
  - measure.sigma=0.25
  - measure.df=17
  - lift=range(1,9)
- - task=certificate
  - measure=rademacher,uniform,gaussian,laplace
  - measure.dim=3
  - lift=1,2,3
