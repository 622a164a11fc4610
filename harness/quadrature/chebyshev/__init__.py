"""Chebyshev points on the mesh, which also reach its edges. They serve the norms other than L²."""
