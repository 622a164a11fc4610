"""What a Ray job runs on the cluster's head, for `cluster=job`."""

import sys

from harness.cli import exit_code_of
from harness.reports.closing import run_and_report
from harness.sweep.job import drive

if __name__ == "__main__":
    sys.exit(exit_code_of(lambda: drive(run_and_report)))
