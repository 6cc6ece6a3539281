"""From a URL to a store. A backend is imported only when its URL is asked for."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from demo.storage.store import Store
from demo.texts import Problem


def open_store(url: str) -> Store:
    """The store at `url`. Nothing is connected to or created until it is used.

    >>> open_store("sqlite:///lab.sqlite").address
    'sqlite:///lab.sqlite'
    """
    url = url.strip()
    scheme, _, rest = url.partition("://")
    match scheme.lower():
        case "sqlite" if rest.startswith("/") and rest not in ("/", "/:memory:"):
            from demo.storage.sql import SqliteStore

            return SqliteStore(url, local_path(rest[1:]))
        case "file" if rest.startswith("/"):
            from demo.storage.folder import FolderStore

            return FolderStore(url, local_path(url2pathname("/" + rest.lstrip("/"))))
        case "postgresql" | "postgres" | "postgresql+psycopg" if rest:
            require("psycopg", extra="postgres")
            from demo.storage.sql import PostgresStore

            return on_server(PostgresStore, f"{scheme.lower()}://{rest}")
        case "redis" | "rediss" if rest:
            require("redis", extra="redis")
            from demo.storage.redis_lists import RedisStore

            return on_server(RedisStore, f"{scheme.lower()}://{rest}")
    raise Problem("store_url")  # the URL is left out of the message: it may hold a password


def local_path(text: str) -> Path:
    try:
        return Path(text).expanduser().resolve()
    except (ValueError, RuntimeError, OSError):
        raise Problem("store_url") from None


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise Problem("store_extra", extra=extra)


def on_server(backend: Callable[[str, str], Store], url: str) -> Store:
    try:
        parts = urlsplit(url)
        # An unescaped @, / or # would turn part of a password into a host, which errors quote.
        if url.count("@") != min(parts.netloc.count("@"), 1) or parts.port == 0:
            raise ValueError
        (parts.hostname or "").encode("idna")  # refuses a host such as "a..b" before connecting
        return backend(hide_password(url), url)
    except ValueError:
        raise Problem("store_server_url") from None


def hide_password(url: str) -> str:
    """
    >>> hide_password("postgresql://ana:secret@db/lab?sslpassword=secret")
    'postgresql://ana:***@db/lab?sslpassword=***'
    >>> hide_password("redis://secret@cache")
    'redis://***@cache'
    """
    url = re.sub(r"^(rediss?://)[^:@]+@", r"\1***@", url)
    url = re.sub(r"(://[^:@]*:).*@", r"\1***@", url)
    return re.sub(r"(?i)(password=)[^&]*", r"\1***", url)
