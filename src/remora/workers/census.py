"""What `turns_database.census` reports. The types are apart so that `remora status` need not import that module."""

from typing import TypedDict


class Worker(TypedDict):
    name: str
    model: str
    concurrency: int


class Workers(TypedDict):
    alive: list[Worker]
    queued: int
    running: int
    error: str | None
