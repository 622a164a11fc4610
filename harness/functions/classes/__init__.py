"""Classes of functions. A class's residual is the worst of its members'."""
