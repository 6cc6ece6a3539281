"""A last check, for a server that cannot be asked, that it read all that it was sent."""

from demo.models.call import Call

SMALLEST_CONTEXT_WINDOW = 2048  # tokens
FEWEST_READ = 100  # of a prompt that fits any context, a lower count is only a server's quirk


def was_read_in_part(call: Call) -> bool:
    """Another tokenizer gives another count, but never half of it."""
    read = call.usage.input_tokens if call.usage else 0
    fewest = 1 if call.prompt_tokens > SMALLEST_CONTEXT_WINDOW else FEWEST_READ
    return fewest <= read < call.prompt_tokens / 2
