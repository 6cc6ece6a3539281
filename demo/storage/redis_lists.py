"""Logs in plain Redis: a list for each log, and for each owner a sorted set of their logs."""

import time
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from demo.storage.store import TIMEOUT_SECONDS, Store


def list_key(owner: str, log: str) -> str:
    return f"memory-lab:log:{owner}:{log}"


def index_key(owner: str) -> str:
    """The owner's logs, each scored with the time of its newest entry."""
    return f"memory-lab:logs:{owner}"


class RedisStore(Store):
    # An unknown option in the URL raises TypeError, and only when redis-py connects.
    failures = (OSError, redis.RedisError, TypeError)

    def __init__(self, address: str, url: str) -> None:
        super().__init__(address)
        self.client: Any = redis.Redis.from_url(
            url,
            decode_responses=True,
            encoding_errors="replace",
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),  # sending an append again could store it twice
        )

    def close(self) -> None:
        self.client.close()

    def _append(self, owner: str, log: str, line: str) -> None:
        with self.client.pipeline(transaction=True) as transaction:
            transaction.rpush(list_key(owner, log), line)
            transaction.zadd(index_key(owner), {log: time.time()})
            transaction.execute()

    def _read(self, owner: str, log: str, start: int) -> list[str]:
        return self.client.lrange(list_key(owner, log), start, -1)

    def _first_lines(self, owner: str) -> dict[str, str]:
        logs = self.client.zrange(index_key(owner), 0, -1)
        with self.client.pipeline() as batch:
            for log in logs:
                batch.lindex(list_key(owner, log), 0)
            lines = dict(zip(logs, batch.execute(), strict=True))
        return {log: line for log, line in lines.items() if line is not None}

    def _replace(self, owner: str, log: str, old: str, new: str) -> None:
        key = list_key(owner, log)
        with self.client.pipeline(transaction=True) as transaction:
            transaction.linsert(key, "after", old, new).lrem(key, 1, old).execute()

    def _delete(self, owner: str, log: str | None) -> None:
        if log is None:
            self._delete_if_idle(owner, cutoff=float("inf"))
            return
        with self.client.pipeline(transaction=True) as transaction:
            transaction.delete(list_key(owner, log)).zrem(index_key(owner), log).execute()

    def _expire(self, cutoff: float, but: str) -> list[str]:
        keys = self.client.scan_iter(index_key("*"), count=1000)
        owners = {key.rpartition(":")[2] for key in keys} - {but}
        return [owner for owner in owners if self._delete_if_idle(owner, cutoff)]

    def _delete_if_idle(self, owner: str, cutoff: float) -> bool:
        def delete(transaction: Any) -> None:
            times = dict(transaction.zrange(index_key(owner), 0, -1, withscores=True))
            transaction.multi()
            if all(written < cutoff for written in times.values()):
                transaction.delete(index_key(owner), *(list_key(owner, log) for log in times))

        # Redis watches the index, and `delete` runs again if an append came in between.
        return any(self.client.transaction(delete, index_key(owner)))
