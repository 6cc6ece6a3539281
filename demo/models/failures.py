"""From whatever a call raised to a plain message."""

import re
from collections.abc import Container

import httpx

from demo.models.rate_limits import in_full, limit_reached
from demo.texts import Notice, Problem, notice
from memory_strategies.adapters.refusals import SCHEMA, refuses

OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|too many tokens|maximum context|prompt is too long"
    r"|`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",  # TGI's words
    re.I,
)
WRONG_KEY = re.compile(r"api[ _]key|auth(orization)? (key|header)", re.I)  # Gemini's 400
ORGANISATION = re.compile(r"\borg[-_]\w+")  # the operator's account, which a limit's text names
SPENT_ON_THINKING = "model output limit was reached"  # OpenAI's, in place of an empty reply
BROKEN_OFF = {"call_stopped", "call_timeout", "call_broken", "call_empty", "call_failed"}
BROKEN_OFF |= {"call_needs_room", "call_only_thought"}
# After one of these the next call would fail too, whatever it asked.
LASTING = ("cap_", "model_", "key_", "call_key", "call_no_model", "call_limit", "call_unreachable")
# The header shows these in place of "ready".
TROUBLES = ("call_key", "call_no_model", "call_unreachable")


class Refusal(Exception):
    """A server's error, shaped as OpenAI's client gives one. Inside a stream it has no status."""

    def __init__(self, status_code: int | None, body: str) -> None:
        super().__init__(body)
        self.status_code, self.body = status_code, body


def is_lasting(error: Notice | None) -> bool:
    return error is not None and error.key.startswith(LASTING)


def is_bad_request(error: Notice | None) -> bool:
    return (
        error is not None and error.key == "call_refused" and error.values["status"] in (400, 422)
    )


def explain(error: BaseException, model: str, key: str) -> Notice:
    import openai

    if isinstance(error, Problem):
        return error.notice
    if not isinstance(error, Exception):  # the task was cancelled
        return notice("call_stopped")
    status = _status(error)
    if _is_wrong_key(error):  # providers quote the key back, so their words are left out
        return notice("call_key", status=status)
    if status == 404:
        return notice("call_no_model", model=model)
    if _is_overflow(error):
        return notice("call_overflow_reported")
    reason = _reason(error, key)
    if _is_too_large(error):
        return notice("call_too_large", status=status, reason=reason or "?")
    if status in (402, 429):
        return limit_reached(error, status, reason)
    if status and status >= 500:
        if reason:
            return notice("call_server_said", status=status, reason=reason)
        return notice("call_server", status=status)
    if status:
        return notice("call_refused", status=status, reason=reason or "?")
    if reason:  # the server had already said 200, so the error came inside the stream
        return notice("call_failed", reason=reason)
    if isinstance(error, TimeoutError) or "Timeout" in type(error).__name__:
        return notice("call_timeout")
    failed = isinstance(error, openai.APIConnectionError | httpx.TransportError)
    if failed and "Connect" in repr(error.__cause__):
        return notice("call_unreachable")
    return notice("call_broken")


def refused_parameter(error: Exception, sent: Container[str]) -> str | None:
    """The optional parameter that a server's refusal is about, if it is about one."""
    if not _is_refusal(error) or _is_overflow(error):
        return None
    for parameter in ("temperature", "stream_options", "max_tokens"):
        if parameter in sent and refuses(error, parameter):
            return parameter
    return "response_format" if "response_format" in sent and refuses(error, SCHEMA) else None


def wants_lower_limit(error: Exception) -> bool:
    """A prompt and its length limit must both fit: vLLM's context, or Groq's tokens a minute."""
    names_the_limit = re.search(r"max_(completion_|new_)?tokens", _servers_words(error))
    too_much = _is_overflow(error) or _is_too_large(error)
    return too_much or (_is_refusal(error) and bool(names_the_limit))


def _status(error: Exception) -> int | None:
    return getattr(error, "status_code", None)


def _is_wrong_key(error: Exception) -> bool:
    names_the_key = WRONG_KEY.search(_servers_words(error))
    return _status(error) in (401, 403) or (_status(error) == 400 and bool(names_the_key))


def _is_refusal(error: Exception) -> bool:
    return _status(error) in (400, 422) and not _is_wrong_key(error)


def _is_too_large(error: Exception) -> bool:
    """More than a whole minute's allowance, so that no wait would help. OpenAI's status is 429."""
    return _status(error) == 413 or _servers_words(error).startswith("Request too large")


def _is_overflow(error: Exception) -> bool:
    rate_limit = _status(error) == 429  # which may say "too many tokens"
    return not rate_limit and bool(OVERFLOW.search(in_full(error)))


def _servers_words(error: Exception) -> str:
    """Most servers send an object with a message in it. Gemini wraps it, and TGI sends the text."""
    match getattr(error, "body", None):
        case {"message": words} | [{"error": {"message": words}}, *_]:
            return str(words)
        case other:
            return str(other or "")


def _reason(error: Exception, key: str) -> str:
    """The server's words, fit to be shown. A proxy's error page has none."""
    words = ORGANISATION.sub("***", " ".join(_servers_words(error).split()))
    # A placeholder such as "x" or "ollama" is no secret, and hiding it would garble the text.
    if len(key) >= 8 or (len(key) >= 4 and not key.isalpha()):
        words = words.replace(key, "***")
    return "" if words.startswith("<") else words[:300]
