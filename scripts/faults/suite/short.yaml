# A short night, in which faults can be planted.
- [suite=shorter]
- [measure=uniform, function=abs, degree=32]
