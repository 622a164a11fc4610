"""From overrides, suites and YAML files to validated cells."""
