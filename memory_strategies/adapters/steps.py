"""Any strategy in your own code: an LCEL chain, a LangGraph node or an agent."""

from typing import TYPE_CHECKING, Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from memory_strategies.adapters.chooser import Chooser
from memory_strategies.adapters.inputs import are_variables, as_messages, history_key, question_in
from memory_strategies.strategy import Strategy

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore


def as_runnable(
    strategy: Strategy,
    llm: Runnable | None = None,
    store: "BaseStore | None" = None,
    saver: "BaseCheckpointSaver | None" = None,
) -> Runnable:
    """A step from all the messages to those to send. Put it just before the model.

    Before a template, it takes the history alone or the template's variables, and returns them with
    the memory in place of the history.

    `llm` does a strategy's own work, such as summarising; `store` holds a profile's facts, and
    `saver` a checkpointer's messages.

    >>> from memory_strategies import Window
    >>> chat = [("user", "I'm Ana"), ("ai", "Hi"), ("user", "Who am I?")]
    >>> [message.content for message in as_runnable(Window(k=0)).invoke(chat)]
    ['Who am I?']
    """
    choose = Chooser(strategy, llm, store, saver)

    def step(given: Any, config: RunnableConfig) -> Any:
        if not are_variables(given):
            return choose(as_messages(given), config)
        key = history_key(given)
        history = as_messages(given[key])
        if (question := question_in(given, history)) is None:
            return {**given, key: choose(history, config)}
        return {**given, key: choose([*history, HumanMessage(question)], config)[:-1]}

    return RunnableLambda(step, name=strategy.name)


def as_middleware(
    strategy: Strategy, llm: Runnable | None = None, store: "BaseStore | None" = None
) -> "AgentMiddleware":
    """For `create_agent`: the agent's state keeps every message, and the model sees the memory."""
    from memory_strategies.adapters.middleware import (
        Memory,  # LangChain's agents are slow to import
    )

    return Memory(Chooser(strategy, llm, store))
