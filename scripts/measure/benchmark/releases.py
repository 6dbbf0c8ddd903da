"""Whether anything is reported between releases, whose code is taken to work."""

from benchmark.corpus import DJANGO, fetch
from benchmark.scratch import scratch
from remora.links import broken_calls
from remora.registry.tables import broken_call_store

RELEASES = {
    "click": ["7.1.2", "8.0.0", "8.1.0", "8.2.0"],
    "flask": ["2.0.0", "2.1.0", "2.2.0", "2.3.0", "3.0.0"],
    "werkzeug": ["2.0.0", "2.1.0", "2.2.0", "2.3.0", "3.0.0"],
    "httpx": ["0.25.0", "0.26.0", "0.27.0", "0.28.0"],
    "attrs": ["21.4.0", "22.1.0", "23.1.0", "24.1.0"],
    "urllib3": ["1.26.18", "2.0.2", "2.1.0", "2.2.0"],
    "pytest": ["7.4.0", "8.0.0", "8.1.1", "8.2.0"],
    "django": [DJANGO],
}


def score(packages: list[str]) -> None:
    pairs = total = 0
    for package in packages or RELEASES:
        with scratch() as work:
            for number, version in enumerate(RELEASES[package]):
                work.load(fetch(package, version, source=True))
                found = (broken_calls.current if number else broken_calls.baseline)(work.db)
                print(f"{package} {version}: {len(found)} {'reported' if number else 'in the first baseline'}")
                for each in found:
                    print(f"  {each.file_path}:{each.line}: {each.message}", flush=True)
                if number:
                    pairs, total = pairs + 1, total + len(found)
                    broken_call_store.set_baseline(work.db)
    print(f"{total} reported over {pairs} pairs of releases")
