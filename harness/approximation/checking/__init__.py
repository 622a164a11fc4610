"""A shortcut proposes, and these check it with the user's own f and μ's own sampler."""
