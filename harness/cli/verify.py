"""Check the proof in a certificate, without a solver. Exit 1 if it does not hold."""

import argparse
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="an npz file of task=certificate"
    )


def run(arguments: argparse.Namespace) -> int:
    from harness.sos import InvalidCertificate, verify

    for file in arguments.files:
        if not file.is_file():
            raise ValueError(
                f"{file} is not a file; the column `certificate` of results.csv names each one, "
                "relative to the results folder"
            )
    status = 0
    for file in arguments.files:
        try:
            print(f"{file}: verified.\n{verify(file)}")
        except InvalidCertificate as error:
            print(f"{file}: refused: {error}.", file=sys.stderr)
            status = 1
        except OSError as error:
            raise ValueError(f"cannot read {file}: {error.strerror}") from error
    return status
