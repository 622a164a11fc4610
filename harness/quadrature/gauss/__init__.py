"""Gauss rules on the mesh, in pairs whose difference shows their error. They serve L²."""
