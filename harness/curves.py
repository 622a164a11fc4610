from harness.approximation import residual_curve

__all__ = ["residual_curve"]
