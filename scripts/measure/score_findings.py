#!/usr/bin/env python3
"""Count false alarms between releases, or the seeded breaks that are found. See docs/measurements/accuracy.md."""

import argparse

from benchmark import breaks, releases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    alarms = commands.add_parser("releases", help="list what is reported between releases")
    alarms.add_argument("packages", nargs="*", metavar="NAME", help=f"some of {', '.join(releases.RELEASES)}")
    seeded = commands.add_parser("breaks", help="break resolved calls at random")
    seeded.add_argument("packages", nargs="*", default=breaks.PACKAGES, metavar="NAME==VERSION")
    seeded.add_argument("--each", type=int, default=10, help="breaks of each kind in each package")
    seeded.add_argument("--seed", type=int, default=1)
    seeded.add_argument("--misses", action="store_true", help="list each break that is not found")
    options = parser.parse_args()
    if options.command == "breaks":
        breaks.score(options.packages, options.each, options.seed, options.misses)
    elif unknown := set(options.packages) - releases.RELEASES.keys():
        parser.error(f"no releases are listed for {', '.join(sorted(unknown))}")
    else:
        releases.score(options.packages)


if __name__ == "__main__":
    main()
