"""Logs as the rows of one table, in SQLite or PostgreSQL."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from demo.storage.store import LOCK_TIMEOUT_SECONDS, TIMEOUT_SECONDS, Store

entries = sql.Table(
    "memory_lab_entries",
    sql.MetaData(),
    sql.Column("owner", sql.Text, primary_key=True),
    sql.Column("log", sql.Text, primary_key=True),
    sql.Column("position", sql.Integer, primary_key=True, autoincrement=False),
    sql.Column("time", sql.Double, nullable=False),
    sql.Column("entry", sql.Text, nullable=False),
)


class SqlStore(Store):
    failures = (OSError, sql.exc.SQLAlchemyError)

    def __init__(self, address: str, url: sql.URL, **options: object) -> None:
        super().__init__(address)
        # A connection for each call: none goes stale when the server restarts or hangs.
        self.engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args=options)

    @abstractmethod
    def _connect(self) -> sql.Connection: ...

    @abstractmethod
    def _wait_for_other_writers(self, connection: sql.Connection) -> None: ...

    @contextmanager
    def _writing(self) -> Iterator[sql.Connection]:
        """One writer at a time, so positions have no gaps and become visible in order."""
        with self._connect() as connection:
            self._wait_for_other_writers(connection)
            entries.create(connection, checkfirst=True)
            yield connection
            connection.commit()

    def _lines(self, *conditions: sql.ColumnElement[bool]) -> list[tuple[str, str]]:
        """Each with the key of its log."""
        with self._connect() as connection:
            if not sql.inspect(connection).has_table(entries.name):
                return []
            query = sql.select(entries.c.log, entries.c.entry).where(*conditions)
            return list(map(tuple, connection.execute(query.order_by(entries.c.position))))

    def _append(self, owner: str, log: str, line: str) -> None:
        last = sql.select(sql.func.max(entries.c.position)).filter_by(owner=owner, log=log)
        position = sql.func.coalesce(last.scalar_subquery() + 1, 0)
        row = {"owner": owner, "log": log, "position": position, "time": time.time(), "entry": line}
        with self._writing() as connection:
            connection.execute(entries.insert().values(row))

    def _read(self, owner: str, log: str, start: int) -> list[str]:
        column = entries.c
        found = self._lines(column.owner == owner, column.log == log, column.position >= start)
        return [line for _, line in found]

    def _first_lines(self, owner: str) -> dict[str, str]:
        column, own = entries.c, entries.alias().c
        firsts = sql.select(own.log, sql.func.min(own.position)).where(own.owner == owner)
        is_first = sql.tuple_(column.log, column.position).in_(firsts.group_by(own.log))
        return dict(self._lines(column.owner == owner, is_first))

    def _replace(self, owner: str, log: str, old: str, new: str) -> None:
        statement = entries.update().filter_by(owner=owner, log=log, entry=old).values(entry=new)
        with self._writing() as connection:
            connection.execute(statement)

    def _delete(self, owner: str, log: str | None) -> None:
        statement = entries.delete().filter_by(owner=owner)
        with self._writing() as connection:
            connection.execute(statement if log is None else statement.filter_by(log=log))

    def _expire(self, cutoff: float, but: str) -> list[str]:
        owners = sql.select(entries.c.owner).where(entries.c.owner != but).group_by(entries.c.owner)
        idle = owners.having(sql.func.max(entries.c.time) < cutoff)
        with self._writing() as connection:
            expired = list(connection.scalars(idle))
            connection.execute(entries.delete().where(entries.c.owner.in_(idle)))
        return expired


class SqliteStore(SqlStore):
    def __init__(self, address: str, path: Path) -> None:
        url = sql.URL.create("sqlite", database=str(path))
        super().__init__(address, url, timeout=LOCK_TIMEOUT_SECONDS)
        self.path = path

    def _connect(self) -> sql.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = self.engine.connect()
        driver: Any = connection.connection.driver_connection
        driver.text_factory = partial(str, errors="replace")  # a damaged row fails no query
        return connection

    def _wait_for_other_writers(self, connection: sql.Connection) -> None:
        connection.exec_driver_sql("PRAGMA secure_delete = ON")  # deleted text leaves the file
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class PostgresStore(SqlStore):
    WRITE_LOCK = int.from_bytes(b"mem-lab")  # unlikely to be another program's lock number

    def __init__(self, address: str, url: str) -> None:
        parsed = sql.make_url(url).set(drivername="postgresql+psycopg")
        timeout = parsed.query.get("connect_timeout", TIMEOUT_SECONDS)
        milliseconds = LOCK_TIMEOUT_SECONDS * 1000
        super().__init__(
            address,
            parsed,
            connect_timeout=timeout,
            tcp_user_timeout=milliseconds,
            client_encoding="utf8",
        )

    def _connect(self) -> sql.Connection:
        connection = self.engine.connect()
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
        return connection

    def _wait_for_other_writers(self, connection: sql.Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self.WRITE_LOCK})")
