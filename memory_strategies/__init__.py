"""Chatbot memory strategies over plain LangChain messages, one short file each."""

from memory_strategies.adapters.steps import as_middleware, as_runnable
from memory_strategies.buffer import Buffer
from memory_strategies.checkpointer import Checkpointer
from memory_strategies.clear_tools import ClearTools
from memory_strategies.none import NoMemory
from memory_strategies.pinned import Pinned
from memory_strategies.profile import Profile
from memory_strategies.registry import from_spec
from memory_strategies.retrieval import Retrieval
from memory_strategies.rules import Rules
from memory_strategies.strategy import Conversation, Job, Strategy
from memory_strategies.summary import Summary
from memory_strategies.summary_buffer import SummaryBuffer
from memory_strategies.tokens import counter_for
from memory_strategies.trim import Trim
from memory_strategies.window import Window

__all__ = [
    "Buffer",
    "Checkpointer",
    "ClearTools",
    "Conversation",
    "Job",
    "NoMemory",
    "Pinned",
    "Profile",
    "Retrieval",
    "Rules",
    "Strategy",
    "Summary",
    "SummaryBuffer",
    "Trim",
    "Window",
    "as_middleware",
    "as_runnable",
    "counter_for",
    "from_spec",
]
