"""A whole sweep as a Ray job: submitted from here, and driven on the cluster's head."""
