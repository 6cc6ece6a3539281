"""Checkpointer: a LangGraph graph whose state a saver keeps under a `thread_id`.

Keeps: every message in the thread's checkpoint, and the last k exchanges in the prompt.
Loses: nothing from the saver; from the prompt, what a window loses. Costs: what a window costs.
Matches: the checkpointers that replace ConversationChain and RunnableWithMessageHistory.
"""

from typing import Annotated, Any, TypedDict

from langchain_core.messages import BaseMessage, SystemMessage
from pydantic import Field

from memory_strategies.adapters.edits import changes, whole_history
from memory_strategies.strategy import Conversation, Strategy
from memory_strategies.window import Window


class Checkpointer(Strategy):
    name = "checkpointer"
    label = "Checkpointer"
    tagline = "A LangGraph graph: it stores everything and sends k exchanges."
    risk = Window.risk
    colour = "#bbcc33"

    k: int = Field(default=2, ge=0, description="Exchanges to keep")

    def graph(self, llm: Any = None, saver: Any = None, system: str = "") -> Any:
        """The graph. With an `llm` it is a whole chatbot; with none, it stops before that node."""
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import END, START, StateGraph, add_messages

        class State(TypedDict, total=False):
            messages: Annotated[list[BaseMessage], add_messages]  # stored: all of them
            set_aside: list[str]  # the ids of those that the caller has edited or gone back on
            memory: list[BaseMessage]  # sent: a few

        def recall(state: State) -> State:
            return {"memory": Window(k=self.k).select(Conversation(in_use(state)[:-1]))}

        def model(state: State) -> State:
            opening = [SystemMessage(system)] if system else []
            reply = llm.invoke([*opening, *state["memory"], in_use(state)[-1]])
            taken = getattr(reply, "id", None) in {message.id for message in state["messages"]}
            return {"messages": [without_id(reply) if taken else reply]}

        graph = StateGraph(State).add_sequence([recall, model])
        graph.add_edge(START, "recall").add_edge("model", END)
        return graph.compile(saver or InMemorySaver(), interrupt_before=None if llm else ["model"])

    def select(self, conversation: Conversation) -> list[BaseMessage]:
        """The history joins the thread's checkpoint. With no saver, that lasts for this call."""
        graph, history = self.graph(saver=conversation.saver), list(conversation.history)
        thread = {"configurable": {"thread_id": conversation.thread_id}}
        state = graph.get_state(thread).values
        wanted = [*whole_history(in_use(state), history), conversation.question_message]
        new, dropped = changes(state.get("messages", []), wanted)
        set_aside = [message.id for message in dropped]
        # Only what is still new goes in: the rest comes out of the checkpoint for this thread_id.
        update = {"messages": [without_id(message) for message in new], "set_aside": set_aside}
        memory = graph.invoke(update, thread)["memory"]
        # The checkpoint's copies have other ids, so the caller gets its own messages back.
        originals = history[max(len(history) - len(memory), 0) :]
        return [*memory[: len(memory) - len(originals)], *originals]

    @classmethod
    def contenders(cls) -> list[Strategy]:
        return []  # it sends what a window sends

    def caveat(self) -> str:
        return "Here the lab's log does the saver's job, and refills the checkpoint each time."

    def graph_nodes(self) -> list[str]:
        return list(self.graph().get_graph().nodes)


def in_use(state: Any) -> list[BaseMessage]:
    set_aside = set(state.get("set_aside", []))
    return [message for message in state.get("messages", []) if message.id not in set_aside]


def without_id(message: BaseMessage) -> BaseMessage:
    """LangGraph gives the copy an id of its own. A repeated one would replace an older message."""
    return message.model_copy(update={"id": None})
