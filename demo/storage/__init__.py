"""Where logs are kept: SQLite, a folder of files, PostgreSQL or Redis, chosen by a URL."""

from demo.storage.store import Store
from demo.storage.urls import open_store

__all__ = ["Store", "open_store"]
