"""The DBOS names and the database engine that `queue_client` and `worker` share."""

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
"""The version of the payloads' format. A worker takes only orders of its own version."""
FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def engine(url: str) -> sqlalchemy.Engine:
    """An engine for DBOS, which gets connections and never the URL, so it cannot show the password.

    This also turns off DBOS's log and its unpickling, for the whole process.
    """
    # DBOS logs each retry, and quotes SQL statements. `turns_database.Outage` says what matters.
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
