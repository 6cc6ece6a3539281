"""Profile: facts about the user and the person discussed, kept in a LangGraph store.

Keeps: what the model picks out as a fact, across threads, plus the last k exchanges.
Loses: all that is not a fact. Costs: a short prompt, and one extra call on every turn.
Matches: ConversationEntityMemory, and what LangGraph calls long-term memory.
"""

import re

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from pydantic import Field

from memory_strategies.facts.extraction import Extraction, facts_in, words
from memory_strategies.facts.store import FactStore
from memory_strategies.messages import is_question
from memory_strategies.search.words import UNSPACED
from memory_strategies.strategy import Conversation, Job, MemoryState, Strategy
from memory_strategies.window import Window

HEADING = "Facts remembered from this and earlier conversations:"
PROMPT = """\
Known facts:
{known}

New message: {message}

List every fact that the new message states, as JSON. To correct a known fact, use its key."""
# A worked example: without one, a small model stops after the first fact.
EXAMPLE = [
    HumanMessage(PROMPT.format(known="(none)", message="I'm Sam, from Quito. Luis has gout. Why?")),
    AIMessage(
        '{"facts": [{"about": "user", "key": "name", "value": "Sam"}, '
        '{"about": "user", "key": "city", "value": "Quito"}, '
        '{"about": "patient", "key": "name", "value": "Luis"}, '
        '{"about": "patient", "key": "condition", "value": "gout"}]}'
    ),
    HumanMessage(PROMPT.format(known="- user name: Sam", message="What is my name?")),
    AIMessage('{"facts": []}'),
]
# Without this one, all that a small model finds in Japanese or Korean is the name of the language.
UNSPACED_EXAMPLE = [
    HumanMessage(PROMPT.format(known="(none)", message="京都で教師をしています。父は痛風です。")),
    AIMessage(
        '{"facts": [{"about": "user", "key": "city", "value": "京都"}, '
        '{"about": "user", "key": "job", "value": "教師"}, '
        '{"about": "patient", "key": "condition", "value": "痛風"}]}'
    ),
]


class Profile(Strategy):
    name = "profile"
    label = "Profile"
    tagline = "Sends facts that it has gathered, from any thread."
    risk = "It forgets whatever the model does not pick out as a fact."
    colour = "#9d8df1"
    needs_model = True
    uses_store = True

    k: int = Field(default=1, ge=0, description="Exchanges to keep")

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        known = known_facts(conversation)
        recent = Window(k=self.k).select(conversation)
        return [SystemMessage(f"{HEADING}\n{known}"), *recent] if known else recent

    def next_job(self, conversation: Conversation) -> Job | None:
        if conversation.store is None:
            raise ValueError("Profile needs a store, such as LangGraph's InMemoryStore().")
        store, exchanges = FactStore(conversation.store, conversation), conversation.exchanges
        store.follow_the_thread()
        greetings = sum(not is_question(exchange[0]) for exchange in exchanges[:1])
        read = conversation.notes.get("read", greetings)
        if read >= len(exchanges):
            return None
        message = exchanges[read][0].text  # not the reply, which may be wrong

        def finish(reply: str) -> MemoryState:
            values: dict[tuple[str, str], list[str]] = {}
            for fact in facts_in(reply):
                about: str = "patient" if read == conversation.report_exchange else fact.about
                key = "_".join(words(fact.key))
                values.setdefault((about, key), []).extend(re.split(", |[、，]", fact.value))
            for (about, key), told in values.items():
                store.tell(about, key, told, read)
            return {"read": read + 1, **store.notes}

        prompt = PROMPT.format(known=known_facts(conversation) or "(none)", message=message)
        examples = EXAMPLE + (UNSPACED_EXAMPLE if re.search(f"[{UNSPACED}]", message) else [])
        messages, schema = [*examples, HumanMessage(prompt)], Extraction.model_json_schema()
        return Job("extract", messages, 400, finish, schema, exchange=read)


def known_facts(conversation: Conversation) -> str:
    facts = FactStore(conversation.store, conversation).facts() if conversation.store else []
    lines = [f"- {about} {key}: {value}" for about, key, value in facts]
    return "\n".join(sorted(lines, reverse=True))
