"""Telling a server's refusal of a parameter from its refusal of one request."""

import re

SCHEMA = "response.format|json.schema|structured.output"


def refuses(error: Exception, parameter: str) -> bool:
    """Whether the server's own words name it. `parameter` is a regular expression.

    The rest of an error may quote the model's reply, and so may Groq's words when that reply did
    not match its schema. A patient's "temperature" there is not the parameter.
    """
    match getattr(error, "body", None):
        case {"code": "json_validate_failed"}:
            words = ""
        case {"message": message, **more}:
            words = f"{message} {more.get('param')}"
        case body:
            words = str(body or error)
    return bool(re.search(parameter, words, re.IGNORECASE))
