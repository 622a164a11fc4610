_target_: harness.learning.Testable
order: 4
scale: 1.0
slack: 2.0
whiten: false  # true tests the sample's shape alone, whatever its covariance
