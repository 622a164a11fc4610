# The paper put to the test: its measures, envelopes, bounds, classes, rates and learners.

# Carleman's condition and the tail classes.
- - task=diagnosis
  - measure=uniform,rademacher,gaussian,freud,laplace,logistic,sech,exponential,poisson,quasianalytic,lognormal,student_t
  - measure.unit_variance=true
  - degree=128
- - task=diagnosis
  - measure=density
  - measure.formula=exp(-x**4)
  - degree=128

# What moments determine: the range of E f that the first D moments leave.
- - task=sandwich
  - measure=uniform,gaussian,freud,laplace,quasianalytic,lognormal
  - measure.unit_variance=true
  - function=expression
  - function.formula=sign(x-1)
  - degree=2,4,8,16,32,64

# Sections 3 and 4: the transform of the residual, under its envelopes.
- - task=fourier
  - measure=uniform,gaussian,freud,laplace,sech,quasianalytic
  - function=relu
  - degree=7,31

# Theorems 4.5 and 4.7, Propositions 7.4 and 10.7: every named function beside its bounds.
- - task=residual
  - measure=uniform,gaussian,freud,laplace,sech,exponential
  - measure.unit_variance=true
  - function=cos,sinc,exp_square,sigmoid,tanh,softplus,gelu,relu,abs,sign,smoothed_sign,smoothed_interval
  - degree=128

# Theorem 3.10: Carleman's condition alone.
- - task=residual
  - measure=quasianalytic
  - function=cos
  - function.omega=0.05,0.1,0.2
  - degree=128

# The sharp envelope, Proposition 7.4 over all thresholds, and Theorem 9.1.
- - task=residual
  - measure=uniform,gaussian,freud,laplace,sech,exponential
  - measure.unit_variance=true
  - function=bandlimited,smoothed_halfspaces,lipschitz,smooth
  - degree=64

# Proposition 7.4 over every concept: against sigma and the tail, and against k.
- - task=residual
  - measure=uniform,gaussian,freud,laplace
  - measure.unit_variance=true
  - function=concepts
  - function.sigma=0.25,0.5,1
  - degree=64
  - epsilon=0.1
- - task=residual
  - measure=gaussian,laplace
  - measure.unit_variance=true
  - measure.dim=2,1024
  - function=concepts
  - function.k=1,2
  - degree=24
  - epsilon=0.1
- - task=residual
  - measure=gaussian,laplace
  - measure.unit_variance=true
  - measure.dim=1024
  - function=concepts
  - function.k=64,1024
  - degree=16
  - epsilon=0.1

# Sections 13 and 14 over the unit balls of their spaces.
- - task=residual,rates
  - measure=uniform,gaussian,freud,laplace
  - measure.unit_variance=true
  - function=rkhs
  - function.kernel=sinc,rbf
  - function.length=0.5
  - degree=64

# Section 6: no factor of the dimension.
- - task=residual
  - measure=uniform,rademacher,laplace,sech
  - measure.dim=10,1000
  - function=cos
  - function.direction=diagonal
  - degree=32
- - task=residual
  - measure=gaussian,laplace,elliptical
  - measure.unit_variance=true
  - measure.dim=1,10,100,1000
  - function=sign
  - function.direction=diagonal
  - degree=32
  - epsilon=0.55
- - task=residual
  - measure=gaussian,laplace,elliptical
  - measure.unit_variance=true
  - measure.dim=1,10,100,1000
  - function=relu
  - function.direction=diagonal
  - degree=32
  - epsilon=0.08

# Proposition 7.4 in k directions.
- - task=residual
  - measure=gaussian,laplace,elliptical
  - measure.unit_variance=true
  - measure.dim=4,1000
  - function=smoothed
  - function.sigma=0.5,1
  - function.base=intersection
  - function.base.k=1,2,3,4
  - degree=32
  - epsilon=0.1

# Sections 12 to 14: decay laws, and one bandwidth under every measure.
- - task=rates
  - measure=uniform,gaussian,freud,laplace,sech
  - function=cos,sinc,exp_square,smoothed_sign,sigmoid,relu,sign,lipschitz
  - degree=128

# Appendix F: the bandwidth in several dimensions.
- - task=rates
  - measure=gaussian,sphere,ball,uniform
  - measure.dim=4
  - function=cos
  - function.direction=diagonal
  - degree=128

# Where Carleman's condition fails, this residual stays at 0.7071.
- - task=rates
  - measure=lognormal
  - function=expression
  - function.formula=sin(2*pi*log(x))
  - degree=32

# Appendix E's certificates, and the learners of sections 7 to 11.
- - suite=certificates
- - suite=learning
