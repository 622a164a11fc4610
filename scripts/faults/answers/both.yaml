# The sum of sin k for k below n is sin(n/2)·sin((n - 1)/2)/sin(1/2).
- cells: [task=cached]
  expect: {total: 0.127430459987}
  within: 1e-8
