"""Any strategy in your own code: an LCEL chain, a LangGraph node or an agent."""

from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config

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
    from langchain.agents.middleware import AgentMiddleware

    choose = Chooser(strategy, llm, store)

    def for_the_model(messages: list[BaseMessage], config: RunnableConfig) -> list[BaseMessage]:
        return choose(as_messages(messages), config, to_answer=True)

    step = RunnableLambda(for_the_model, name=strategy.name)

    def everything(request: Any) -> list[BaseMessage]:
        return [*filter(None, [request.system_message]), *request.messages]

    class Memory(AgentMiddleware):
        def wrap_model_call(self, request: Any, handler: Any) -> Any:
            prompt = step.invoke(everything(request), ensure_config())
            return handler(request.override(system_message=None, messages=prompt))

        async def awrap_model_call(self, request: Any, handler: Any) -> Any:
            prompt = await step.ainvoke(everything(request), ensure_config())
            return await handler(request.override(system_message=None, messages=prompt))

    return Memory()
