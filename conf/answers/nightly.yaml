# Values from closed forms, or from exact moments in ball arithmetic, apart from the engines.
- cells: [measure=gaussian, function=relu, degree=1000]
  at: {degree: 1000}
  expect: {residual: 0.001156702483394}
- cells: [measure=laplace, function=sign, degree=256]
  at: {degree: 256}
  expect: {residual: 0.4547303378448}
- cells: [measure=freud, measure.alpha=1.5, function=relu, degree=256]
  at: {degree: 256}
  expect: {residual: 0.007302952107247}
- cells: [measure=uniform, function=abs, degree=128]
  at: {degree: 128}
  expect: {residual: 3.125956097043e-4}
# The square is the sum of 1/(e·k!) over the even k above the degree.
- cells: [measure=gaussian, function=cos, degree=400]
  at: {degree: 400}
  expect: {residual: 5.969827621365e-438}
- cells: [measure=sech, function=cos, degree=128]
  at: {degree: 128}
  expect: {residual: 3.347621140141e-16}
# The monic Laguerre polynomial of degree 5 has the norm 5!.
- cells: [measure=exponential, function=power, function.n=5, degree=8]
  at: {degree: 4}
  expect: {residual: 120}
- cells: [measure=student_t, measure.df=5, function=relu, degree=4]
  at: {degree: 2}
  expect: {residual: 0.2809437450076}
- cells: [measure=laplace, measure.dim=2, function=cos, function.direction=diagonal, degree=16]
  at: {degree: 16}
  expect: {residual: 0.03492275246714}
# Chebyshev's (2 - √3)^64/3, an exchange at 120 digits, and 1/T_14(65/63).
- cells: [norm=max, measure=uniform, function=expression, function.formula=1/(2-x), degree=64]
  expect: {residual: 8.283916318636e-38, degree_needed: 5}
  within: 1e-8
- cells: [norm=max, measure=uniform, function=abs, degree=32]
  expect: {residual: 8.749942248635e-3}
  within: 1e-8
- cells:
    - norm=max
    - relative=true
    - measure={name:uniform,low:1,high:64}
    - function={name:expression,formula:1/x}
    - degree=13
  expect: {residual: 0.05924147681796}
  within: 1e-8
# Korkin and Zolotarev's 2^-21, and Newton's method on the sign changes.
- cells: [norm=l1, measure=uniform, function=power, function.n=21, degree=20, epsilon=1e-9]
  expect: {residual: 4.76837158203125e-7}
  within: 1e-8
- cells: [norm=l1, measure=gaussian, function=sign, degree=9]
  expect: {residual: 0.2673008702}
  within: 1e-8
# 2/Σ p_k(0)² over k ≤ 8, which is 256/315; and the gap between a Gauss and a Radau rule.
- cells: [task=sandwich, measure=gaussian, function=sign, degree=16]
  expect: {width: 0.8126984126984, low: -0.4063492063492, high: 0.4063492063492}
  within: 1e-8
- cells: [task=sandwich, measure=laplace, function=abs, degree=14]
  expect: {width: 0.4487848189391}
  within: 1e-8
# The Gaussian's moments (degree - 1)!!, 3 - 2/dim on the cube, and 6! along an axis.
- cells: [task=certificate, measure=gaussian, measure.dim=10]
  expect: {upper: 3}
  within: 1e-7
- cells: [task=certificate, measure=gaussian, measure.dim=5, degree=6]
  expect: {upper: 15}
  within: 1e-7
- cells: [task=certificate, measure=rademacher, measure.dim=10]
  expect: {upper: 2.8}
  within: 1e-7
- cells: [task=certificate, measure=laplace, measure.dim=5, degree=6]
  expect: {upper: 720}
  within: 1e-7
- cells: [task=certificate, measure=gaussian, lift=2]
  expect: {upper: 15}
  within: 1e-7
# On n equal atoms the worst function is one atom's indicator, with ((n-1)^k + (n-1)^(1-k))/n at the
# degree 2k. The cube has 8, and one of the 1,797 digits has ink where no other has.
- cells: [task=certificate, measure=rademacher, measure.dim=3, lift=3]
  expect: {upper: 6.142857142857}
  within: 1e-7
- cells: [task=certificate, measure=bundled, measure.table=digits, whiten=true, degree=8]
  expect: {upper: 5789982515.0}
  within: 1e-7
# The halfspace is the most stable concept (Borell), with r² = (2/π)·asin(1/2).
- cells: [measure=gaussian, function=concepts, degree=8]
  at: {degree: 0}
  expect: {residual_low: 0.5773502691896, residual_high: 0.5773502691896}
  within: 1e-3
# No Lipschitz function varies more than x itself.
- cells: [measure=laplace, function=lipschitz, degree=8]
  at: {degree: 0}
  expect: {residual_low: 1.414213562373, residual_high: 1.414213562373}
  within: 1e-6
# The smoothed parity, erf(1/√2)².
- cells: [measure=rademacher, measure.dim=2, function=concepts, function.k=2, degree=1]
  at: {degree: 1}
  expect: {residual_low: 0.4660649426744}
  within: 1e-6
# The top eigenvalue of the kernel on the Hermite polynomials above degree 8.
- cells: [measure=gaussian, function=rkhs, degree=8]
  at: {degree: 8}
  expect: {residual_low: 0.06599061236, residual_high: 0.06599061236}
  within: 1e-9
# √(1 - 2/π), for the threshold 0.
- cells: [measure=gaussian, function=halfspaces, degree=8]
  at: {degree: 1}
  expect: {residual: 0.6028102749891}
  within: 1e-6
# noise + (1 - 2·noise)·atan(sigma)/π.
- cells:
    - task=learning
    - measure.dim=3
    - function=sign
    - function.direction=random
    - noise=0.1
    - sigma=0.25
    - samples=[300,1000]
  expect: {baseline: 0.1, smoothed_baseline: 0.1623833043019}
# The halfspace errs beyond √(2·log 2), where the labels turn against it.
- cells:
    - task=learning
    - measure.dim=3
    - function=moment_matched
    - function.direction=random
    - target=optimum
    - samples=1000
  expect: {baseline: 0.2390318914495, optimum: 0.2390318914495, constant_risk: 0.5}
# The parity is learned exactly, so only the noise is left.
- cells:
    - task=learning
    - measure=rademacher
    - measure.dim=8
    - function=parity
    - function.direction=random
    - function.k=3
    - noise=0.1
    - samples=2000
    - trials=5
  expect: {risk: 0.1}
