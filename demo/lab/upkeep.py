"""Making the model calls that a memory asks for, such as a summary, and logging what they give."""

import asyncio
import time
from dataclasses import replace

from demo.lab.asking import Round
from demo.lab.events import MemoryUpdated, ProfileFact
from demo.lab.experiment import Experiment
from demo.lab.profiles import Profiles, as_fact, items_in
from demo.lab.prompts import Moment
from demo.lab.specs import notes_key
from demo.models.call import Request
from demo.texts import Problem, notice
from memory_strategies import Conversation, Job, Strategy
from memory_strategies.summary import whole_sentences


async def bring_up_to_date(
    experiment: Experiment,
    pane_id: str,
    strategy: Strategy,
    profiles: Profiles,
    round_: Round,
    after_turn: str | None = None,
    as_of: int | None = None,
) -> bool:
    """Run jobs until there is none. False if one fails, which leaves the last good notes.

    With `as_of`, write the notes that it would have had when its history had so many messages.
    """
    profile = experiment.settings.profile
    # The loop is bounded in case a student's `next_job` never returns None.
    history = experiment.all_panes[pane_id].history
    for _ in range(1 + sum(1 + message.tokens // 500 for message in history)):
        known, pane = profiles.facts(profile), experiment.all_panes[pane_id]
        moment, said_at = Moment.now(experiment, pane, "", known), list(pane.said_at)
        update = MemoryUpdated(pane=pane_id, key=notes_key(strategy), after_turn=after_turn)
        if as_of is not None:
            past = pane.history[:as_of]
            moment = replace(moment, history=past, notes=pane.notes_afterwards(as_of))
        update.history, update.afterwards = len(moment.history), as_of is not None
        try:
            conversation = moment.conversation(strategy, round_.counter)
            job = await asyncio.to_thread(strategy.next_job, conversation)
            if job is None:
                return True
            if told := await _run(job, conversation, update, round_):
                await experiment.sync()
                if experiment.journal.deleted:  # by another process, while the model was at work
                    return False
                said = (
                    said_at[-1 if job.exchange is None else job.exchange]
                    if said_at
                    else time.time()
                )
                taken = profiles.learn(profile, told, said)
                update.learned = [fact for fact in taken if fact not in known]
        except Problem as problem:
            update.error = problem.notice
        except Exception as error:
            update.error = notice("memory_failed", memory=strategy.name, reason=repr(error))
        except asyncio.CancelledError:
            update.error = notice("call_stopped")
            raise
        finally:
            # With no model there was no attempt, and nothing to hold against the memory.
            if update.calls or (update.error and round_.model.status.stage == "ready"):
                experiment.add(update)
        await experiment.sync()
        if profiles.journal.unsaved:
            await profiles.journal.sync()
        if update.error:
            return False
    return True


async def _run(
    job: Job, conversation: Conversation, update: MemoryUpdated, round_: Round
) -> list[ProfileFact]:
    """Fill in `update`, and return the facts that the job put in the store, new or not."""
    before = items_in(conversation.store)
    asked = job.purpose, job.messages, job.max_tokens, 0, job.json_schema
    request = Request(*asked, round_.visitor, awaited=round_.awaited)
    call = await round_.ask(request, update.calls, update.pane)
    update.error = call.error
    if call.error:
        return []
    try:
        # A cut reply loses its unfinished sentence, which could say the opposite of the whole.
        update.notes = dict(job.finish(whole_sentences(call.reply) if call.cut else call.reply))
    except ValueError as error:
        raise Problem("call_unusable", reason=str(error).partition("\n")[0][:100]) from error
    return [as_fact(item) for item in items_in(conversation.store) if item not in before]
