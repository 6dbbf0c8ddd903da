"""How both ends use DBOS."""

import logging
from functools import partial
from typing import Any, NoReturn

import sqlalchemy
from dbos import _serialization

from remora.workers import turns_database

APPLICATION = "remora"
QUEUE = "turns"
WORKFLOW = "turn"
VERSION = "1"
"""Of the payloads' format. A worker takes only those of its own."""
FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def engine(url: str) -> sqlalchemy.Engine:
    """DBOS gets connections and never the URL, so it cannot show the password."""
    # Its log has a line for each retry and holds statements. `turns_database.Outage` says what matters.
    logging.getLogger("dbos").disabled = True
    logging.getLogger("sqlalchemy").addHandler(logging.NullHandler())
    # Whatever serializer it is given, DBOS unpickles a row that calls itself a pickle, which would run its code.
    pickler: Any = _serialization.DBOSDefaultSerializer
    pickler.deserialize = _refuse
    return sqlalchemy.create_engine(
        "postgresql+psycopg://",
        creator=partial(turns_database.connect, url),
        pool_size=4,
        max_overflow=0,
        pool_pre_ping=True,
    )


def _refuse(_: str) -> NoReturn:
    raise ValueError("Only JSON is read.")
