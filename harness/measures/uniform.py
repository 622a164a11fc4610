from harness.measures.line.uniform import Uniform as Uniform
