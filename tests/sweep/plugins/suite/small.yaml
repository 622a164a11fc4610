# Two shapes.
- [task=powers, shape=disc,polygon, shape.sides=5]
