"""Commits for tests of the past, and its answers in a short form."""

from remora.operations.why import why

TOTAL = """\
def total(items, rate):
    amount = sum(item.price * item.count for item in items)
    if amount > 1000:
        amount = discounted(amount, "bulk")
    return round(amount * (1 + rate), 2)
"""
SHIP = """\
def ship(parcel, carrier):
    label = carrier.print_label(parcel.address, weight=parcel.grams)
    carrier.schedule(label, window="morning")
    return label.tracking_number
"""


def commit(repo, message, files):
    """Write files, or delete them for None, and commit. Returns the commit's hash."""
    for path, text in files.items():
        (repo.root / path).unlink() if text is None else repo.write(path, text)
    repo.commit(message)
    return repo.git("rev-parse", "HEAD").strip()


def told(repo, ref):
    """`["subject: kinds"]`, the newest first."""
    return [f"{each['subject']}: {' '.join(each['kinds'])}" for each in why(repo.project, ref)["commits"]]


def in_class(name, *functions):
    return f"class {name}:\n" + "\n".join(
        "".join(f"    {line}" for line in each.splitlines(True)) for each in functions
    )
