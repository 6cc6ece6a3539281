"""Stand-ins for Gemini's and Groq's free tiers, as their docs and their users describe them."""

import math
import time

from tests.open_server import OpenServer

ORGANISATION = "org_01operator"


def gemini_error(status, message, **details):
    return status, [{"error": {"code": status, "message": message, "details": [details]}}]


def gemini_quota(period, seconds):
    words = f"You exceeded your current quota, check your billing. Please retry in {seconds}s."
    quota = f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"
    return gemini_error(429, words, violations=[{"quotaId": quota}])


def groq_error(status, opening, limit, ending, **headers):
    words = f"{opening} for model `m` in organization `{ORGANISATION}` on {limit}. {ending}"
    return status, {"error": {"message": words, "code": "rate_limit_exceeded"}}, headers


class Groq(OpenServer):
    """A prompt and its whole reply limit count against the tokens of a minute, here a short one."""

    def __init__(self, allowance=8000, minute=1):
        super().__init__()
        self.form, self.thoughts = "reasoning", 300
        self.allowance, self.minute, self.spent = allowance, minute, []
        self.refusal = self.over_the_limit

    def over_the_limit(self, body):
        wanted = self.count(body["messages"]) + body["max_tokens"]
        limit = f"tokens per minute (TPM): Limit {self.allowance}, Requested {wanted}"
        if wanted > self.allowance:
            return groq_error(413, "Request too large", limit, "Please reduce your message size.")
        with self.lock:
            now = time.monotonic()
            self.spent = [(at, tokens) for at, tokens in self.spent if at > now - self.minute]
            if wanted + sum(tokens for _, tokens in self.spent) <= self.allowance:
                self.spent.append((now, wanted))
                return None
        wait = {"Retry-After": str(math.ceil(self.minute))}
        return groq_error(429, "Rate limit reached", limit, "Please try again soon.", **wait)
