# Our own tasks, in which faults can be planted.
- [measure=gaussian, function=cos, degree=128]
- [measure=laplace, function=sign, degree=256]
- [task=certificate, measure=gaussian, measure.dim=8, samples=500]
- [task=learning, measure.dim=3, function=sign, noise=0.1, sigma=0.25, samples=1000]
