"""Copy a results folder to MLflow, whatever code or data computed it.

examples:
  carleman upload results/paper
  carleman upload results/paper tracking.uri=http://mlflow:5000 tracking.experiment=paper

It computes nothing, and adds only what the store lacks. A night comes back with its verdict,
its timings and its pin.
Exit codes: 0 uploaded; 1 something is not uploaded; 2 bad input; 130 interrupted.
"""

import argparse
from pathlib import Path

from harness.cli._options import add_words


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT", help="a results folder")
    add_words(parser, "overrides", "KEY=VALUE", "tracking.uri, tracking.experiment")


def run(arguments: argparse.Namespace) -> int:
    from harness.reports.closing import how_to_open
    from harness.sweep.config import settings
    from harness.sweep.config.catalog import Catalog
    from harness.sweep.driver import upload_folder
    from harness.sweep.errors import InputError, SweepError, counted
    from harness.sweep.folder.files import Folder
    from harness.sweep.redaction import redact
    from harness.sweep.tracking import trust

    catalog = Catalog()
    given = settings.parse_tracking(arguments.overrides, catalog)
    folder = Folder(Path(arguments.out.removeprefix("out=")).expanduser().resolve())
    folder.records()  # refuses what is no results folder
    try:
        uri = None if "tracking.uri" in given else trust.store_of(folder)
    except InputError as error:
        raise InputError(f"{arguments.out} is not uploaded, since {error}") from None
    earlier = {"tracking.uri": uri, "tracking.experiment": folder.experiment()}
    axes = {key: [value] for key, value in earlier.items() if value} | given
    tracking = settings.split(axes, catalog)[0].tracking
    recorded = folder.runs().get("uri")
    if recorded and not (uri or "tracking.uri" in given):
        print(redact(f"{recorded} no longer has its runs, so they go to {tracking.uri}."))
    result = upload_folder(folder, tracking)
    stored, total = len(result.stored), len(result.cells)
    if result.tracking_error:
        what = counted(result.not_uploaded, "cell") if result.not_uploaded else "the sweep's files"
        raise SweepError(f"{what} not uploaded ({result.tracking_error}); run this command again")
    unfinished = f"; the sweep has {total - stored:,} more to compute" if stored < total else ""
    print(f"{counted(stored, 'cell')} in MLflow{unfinished}.")
    if folder.verdict():
        from harness.regression.nights.restoring import restore

        print(restore(folder, tracking))
    print(f"Runs:    {how_to_open(result, tracking)}")
    print(f"Run id:  {result.parent_run_id}")
    return 0
