"""From a data file to the points and labels of `Data`."""
