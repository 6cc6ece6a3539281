"""The words around a summary: how a note is asked for, and how the chat model gets the notes.

The summariser is sent the exchanges as real turns, and then the request. A small model copies a
transcript, or a worked example, instead of summing up. And a prompt cache already knows the earlier
turns, so it reads only the newest. benchmarks/summaries.py judges the wording.
"""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from memory_strategies.messages import in_words
from memory_strategies.search.language import language_name

# A note is asked for in one of three ways:
# - "single": a note on one exchange, such as a report, has room for the reply's plan.
# - "opening": the first note sees how the chat began, so it can tell who is who.
# - "later": the others would have to guess who "he" is, so they keep the user's words.
# A small model answers in the language that it is asked in, so Spanish has its own wording.
# None asks for dates or gives an example, since a small model then makes such things up.
WORDING = {
    "en": {
        "heading": "Summary of the conversation so far:",
        "noted": "Noted.",
        "role": "You keep the summary of this chat, in brief notes.",
        "opening": "In the third person and in one paragraph of {words} words at most, sum up all "
        "that the user has told in the messages above, with every name and figure. Say whether "
        "each named person is the user. Leave out general advice. Add nothing. Write in "
        "{language}.",
        "later": "Note every fact and correction that the user has stated above, with every name "
        "and figure, in the user's own words but shorter, in one paragraph of {words} words at "
        "most. Leave out questions and advice. Add nothing. Write in {language}.",
        "single": "Sum up this chat in the third person, in {words} words at most: every "
        "fact, name and figure that the user gave, and the plan if there is one. Say who each "
        "named person is. Add nothing. Write in {language}.",
    },
    "es": {
        "heading": "Resumen de la conversación hasta ahora:",
        "noted": "Entendido.",
        "role": "Llevas el resumen de este chat, en notas breves.",
        "opening": "En tercera persona y en un párrafo de {words} palabras como máximo, resume "
        "todo lo que contó el usuario en los mensajes anteriores, con cada nombre y cifra. Omite "
        "los consejos generales. No añadas nada.",
        "later": "Copia, abreviadas, las frases en que el usuario da un dato, con cada nombre y "
        "cifra, en un párrafo de {words} palabras como máximo. Omite las preguntas y los "
        "consejos. No añadas nada.",
        "single": "Resume este chat en tercera persona, en {words} palabras como máximo: "
        "cada dato, nombre y cifra que dio el usuario, y el plan si lo hay. No añadas nada.",
    },
}
NOTHING = "…"  # for a turn with no words, which many chat templates refuse


def wording_for(language: str | None) -> dict[str, str]:
    return WORDING.get(language or "", WORDING["en"])


def as_turns(exchanges: list[list[BaseMessage]]) -> list[str]:
    """What the user said and what was answered, by turns. Tool calls are part of the answer."""
    turns = []
    for exchange in exchanges:
        turns.append("\n".join(in_words(m) for m in exchange if m.type == "human"))
        turns.append("\n".join(in_words(m) for m in exchange if m.type != "human"))
    return turns


def summariser_prompt(
    turns: list[str], opens_chat: bool, language: str | None, max_words: int
) -> list[BaseMessage]:
    wording = wording_for(language)
    name = language_name(language) if language else "the user's language"
    prompt: list[BaseMessage] = [SystemMessage(wording["role"])]
    for said, answered in zip(turns[::2], turns[1::2], strict=True):
        prompt += [HumanMessage(said or NOTHING), AIMessage(answered or NOTHING)]
    kind = "opening" if opens_chat else "later"
    request = wording["single" if len(turns) == 2 else kind]
    return [*prompt, HumanMessage(request.format(words=max_words, language=name))]


def as_exchange(summary: str, language: str | None) -> list[BaseMessage]:
    """A small model heeds a summary better here than in the system prompt."""
    wording = wording_for(language)
    return [HumanMessage(f"{wording['heading']}\n{summary}"), AIMessage(wording["noted"])]
