"""What a Ray job runs on the cluster's head, for `cluster=job`."""

import sys

from harness.cli import exit_code_of
from harness.sweep.errors import InputError


def _run() -> int:
    try:
        from harness.reports.closing import run_and_report
        from harness.sweep.jobs.on_head import drive
    except ImportError as error:
        raise InputError(f"the head lacks one of the harness's dependencies: {error}") from None
    return drive(run_and_report)


if __name__ == "__main__":
    sys.exit(exit_code_of(_run))
