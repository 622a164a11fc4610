"""Open the MLflow UI on this store's runs, on 127.0.0.1. Ctrl-C stops it."""

import argparse
import webbrowser

from harness.cli._options import add_words


def configure(parser: argparse.ArgumentParser) -> None:
    add_words(parser, "overrides", "KEY=VALUE", "tracking.uri, tracking.experiment")
    parser.add_argument("--port", type=int, help="default: 5000, or a free one if that is taken")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    from harness.sweep.config import settings
    from harness.sweep.config.catalog import Catalog
    from harness.sweep.tracking.viewer import viewing

    catalog = Catalog()
    axes = settings.parse_tracking(arguments.overrides, catalog)
    tracking = settings.split(axes, catalog)[0].tracking
    with viewing(tracking, arguments.port, "tracking.experiment" in axes) as (page, wait):
        print(f"Runs: {page}", flush=True)
        if not arguments.no_browser:
            webbrowser.open(page)
        wait()
    return 0
