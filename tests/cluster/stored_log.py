"""A tidelog log, read with SQL as docs/log.md describes it."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any


class StoredLog:
    def __init__(self, path: Path) -> None:
        self.path = path

    def query(self, sql: str) -> list[Any]:
        with contextlib.closing(sqlite3.connect(f"file:{self.path}?mode=ro", uri=True)) as connection:
            return connection.execute(sql).fetchall()

    def count(self, table: str) -> int:
        return int(self.query(f"SELECT count(*) FROM {table}")[0][0])

    def heads(self, most: int = -1) -> list[str]:
        """After each batch, the newest first."""
        head = "(position + count - 1) || ':' || lower(hex(hash))"
        return [row[0] for row in self.query(f"SELECT {head} FROM batches ORDER BY position DESC LIMIT {most}")]

    def resizes(self, group: str) -> list[int]:
        """The changes of the group's size that are recorded as having happened."""
        rows = self.query(
            "SELECT json_extract(a.detail, '$.to') - json_extract(a.detail, '$.from') "
            "FROM actions a JOIN outcomes o ON o.action = a.id "
            f"WHERE a.node_group = '{group}' AND o.kind IN ('done', 'landed') ORDER BY a.position"
        )
        return [row[0] for row in rows]

    def pad(self, size: int) -> None:
        """Takes up room that retention cannot free."""
        with contextlib.closing(sqlite3.connect(self.path, autocommit=True)) as connection:
            connection.execute("CREATE TABLE padding AS SELECT zeroblob(?)", [size])

    def files(self) -> list[Path]:
        return sorted(self.path.parent.glob(f"{self.path.name}*"))
