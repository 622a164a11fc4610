"""From a measure and a function to nodes and weights, moments and samples."""
