"""The words around a summary: how it is asked for, and how the chat model gets it.

For a note, the summariser is sent the exchanges as real turns, and then the request. A small model
copies a transcript, or a worked example, instead of summing up. And a prompt cache already knows
the earlier turns, so it reads only the newest. benchmarks/summaries.py judges the wording.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from memory_strategies.messages import in_words, is_question
from memory_strategies.search.language import detect_language, language_name

# A note is asked for in one of four ways:
# - "first" and "opening": the first note sees how the chat began, so it can tell who is who. It is
#   on one exchange, or on several.
# - "single": another note on one exchange, such as a report, has room for the reply's plan.
# - "later": the others would have to guess who "he" is, so they keep the user's words.
# A small model answers in the language that it is asked in, so Spanish has its own wording.
# None gives an example, since a small model then takes its facts for the chat's.
SINGLE = (
    "Sum up this chat in the third person, in {words} words at most: every fact, name and figure "
    "that the user gave, and the plan if there is one. Say who each named person is. Add nothing. "
    "Write in {language}."
)
WORDING = {
    "en": {
        "heading": "Summary of the conversation so far:",
        "noted": "Noted.",
        "role": "You keep the summary of this chat, in brief notes.",
        "first": SINGLE,
        "opening": "In the third person and in one paragraph of {words} words at most, sum up all "
        "that the user has told in the messages above, with every name and figure. Say whether "
        "each named person is the user. Leave out general advice. Add nothing. Write in "
        "{language}.",
        "single": SINGLE,
        "later": "Note every fact and correction that the user has stated above, with every name "
        "and figure, in the user's own words but shorter, in one paragraph of {words} words at "
        "most. Leave out questions and advice. Add nothing. Write in {language}.",
        "merge": "{notes}\n\nMerge these notes into one paragraph of {words} words at most. Keep "
        "every name, figure, date and correction. Leave out questions and advice. Add nothing. "
        "Write in {language}.",
        "rewrite": "Earlier summary:\n{summary}\n\nLatest exchange:\n{new_lines}\n\nSum up both in "
        "one new summary, in the third person and in a single paragraph of {words} words at most. "
        "Keep every fact of the earlier summary, and add the facts that the user has just given, "
        "with every name and figure. Leave out questions and all of the AI's advice. Add nothing "
        "else. Write in {language}.",
    },
    "es": {
        "heading": "Resumen de la conversación hasta ahora:",
        "noted": "Entendido.",
        "role": "Llevas el resumen de este chat, en notas breves.",
        # Told of "earlier messages" when there is only one, a small model invents them.
        "first": "¿Quién es el usuario, según su propio mensaje? Dilo si lo dijo, y después, en "
        "tercera persona y en un párrafo de {words} palabras como máximo, resume lo que dice ese "
        "mensaje, con cada nombre y cifra. Omite los consejos generales. No añadas nada.",
        "opening": "En tercera persona y en un párrafo de {words} palabras como máximo, resume "
        "todo lo que contó el usuario en los mensajes anteriores, con cada nombre y cifra. Aclara "
        "quién es el usuario, si lo dijo, y quién es cada persona nombrada. Omite los consejos "
        "generales. No añadas nada.",
        "single": "Resume este chat en tercera persona, en {words} palabras como máximo: "
        "cada dato, nombre y cifra que dio el usuario, y el plan si lo hay. No añadas nada.",
        "later": "Copia, abreviadas, las frases en que el usuario da un dato, con cada nombre y "
        "cifra, en un párrafo de {words} palabras como máximo. Omite las preguntas y los "
        "consejos. No añadas nada.",
        # Asked to merge or to shorten Spanish notes, a small model mostly copies them.
        "merge": "{notes}\n\n¿Qué datos concretos hay en estas notas? Escríbelos en estilo "
        "telegráfico, en un párrafo de {words} palabras como máximo, con cada nombre, cifra, fecha "
        "y corrección tal como están escritos. Omite las preguntas y los consejos. No añadas nada.",
        "rewrite": "Resumen anterior:\n{summary}\n\nÚltimo intercambio:\n{new_lines}\n\nResume "
        "ambos en un resumen nuevo, en tercera persona y en un solo párrafo de {words} palabras "
        "como máximo. Conserva cada dato del resumen anterior y añade los que el usuario acaba de "
        "dar, con cada nombre y cifra. Omite las preguntas y todos los consejos de la IA. No "
        "añadas nada más.",
    },
}
NOTHING = "…"  # for a turn with no words, which many chat templates refuse
TOKENS_PER_WORD = 5  # over twice what a word takes, since models overrun the length they are given
LEAST_CHANCE = 0.1  # of a language. With less, a short Spanish greeting can pass for English
FEWEST_WORDS = 10  # of the user's. A greeting with a name in it is too little to tell a language by


def language_of(history: Sequence[BaseMessage]) -> str | None:
    """The language of the user's latest messages, or None if they are too short to tell.

    Only their openings count, since a message may go on to quote a text in another language.
    """
    latest = [message.text[:200] for message in history if is_question(message)][-5:]
    if len(" ".join(latest).split()) < FEWEST_WORDS:  # the replies are then read too
        latest = [message.text[:200] for message in history[-10:]]
    return detect_language("\n".join(latest), LEAST_CHANCE)


def worded(key: str, language: str | None, **values: object) -> str:
    name = language_name(language) if language else "the user's language"
    return WORDING.get(language or "", WORDING["en"])[key].format(language=name, **values)


def as_turns(exchanges: list[list[BaseMessage]]) -> list[str]:
    """What the user said and what was answered, by turns. Tool calls are part of the answer."""
    turns = []
    for exchange in exchanges:
        turns.append("\n".join(in_words(m) for m in exchange if is_question(m)))
        turns.append("\n".join(in_words(m) for m in exchange if not is_question(m)))
    return turns


def note_prompt(
    turns: list[str], is_first: bool, language: str | None, max_words: int
) -> list[BaseMessage]:
    prompt: list[BaseMessage] = [SystemMessage(worded("role", language))]
    for said, answered in zip(turns[::2], turns[1::2], strict=True):
        prompt += [HumanMessage(said or NOTHING), AIMessage(answered or NOTHING)]
    on_one, on_several = ("first", "opening") if is_first else ("single", "later")
    request = worded(on_one if len(turns) == 2 else on_several, language, words=max_words)
    return [*prompt, HumanMessage(request)]


def merge_prompt(notes: str, language: str | None, max_words: int) -> list[BaseMessage]:
    request = worded("merge", language, notes=notes, words=max_words)
    return [SystemMessage(worded("role", language)), HumanMessage(request)]


def rewrite_prompt(
    summary: str, new_lines: str, language: str | None, words: int
) -> list[BaseMessage]:
    """One message, with the two variables of ConversationSummaryMemory's prompt."""
    request = worded("rewrite", language, summary=summary, new_lines=new_lines, words=words)
    return [HumanMessage(request)]


def as_exchange(summary: str, language: str | None) -> list[BaseMessage]:
    """A small model heeds a summary better here than in the system prompt."""
    if not summary:
        return []
    heading, noted = worded("heading", language), worded("noted", language)
    return [HumanMessage(f"{heading}\n{summary}"), AIMessage(noted)]
