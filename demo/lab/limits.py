"""What the page takes, whether it is typed or comes in a file."""

from demo.lab.experiment import Experiment
from demo.models.messages import texts_of
from demo.texts import Problem

LONGEST_MESSAGE = 20_000  # in characters; also a system prompt, and a fact with all its wordings
LONGEST_ANY = 100_000  # a reply, a memory's state, or a patient's report with its translation
LONGEST_TOOLS = 75_000  # their definitions. With the system prompt they are within LONGEST_ANY
LONGEST_NAME = 80
LONGEST_SPEC = 2_000  # also a name in a file: a lesson's copy has a longer one than can be typed
MOST_FACTS = 20
MOST_PANES = 4  # as many as fit side by side on a projector
MOST_PANES_IN_A_FILE = 24  # the command line compares more than the page can add


def check_message(text: str) -> None:
    if not text.strip():
        raise Problem("message_empty")
    check_length(text)


def check_length(text: str, limit: int = LONGEST_MESSAGE) -> None:
    if len(text) > limit:
        raise Problem("message_too_long", length=len(text), limit=limit)


def check_imported(experiment: Experiment) -> None:
    settings, patient = experiment.settings, experiment.patient
    rounds = [turn.answers for turn in experiment.turns] + [a.answers for a in experiment.asides]
    if (count := max([len(settings.panes), *map(len, rounds)])) > MOST_PANES_IN_A_FILE:
        raise Problem("import_panes", count=count, most=MOST_PANES_IN_A_FILE)
    if len(settings.facts) > MOST_FACTS:
        raise Problem("import_facts", count=len(settings.facts), most=MOST_FACTS)
    answers = [answer for some in rounds for answer in some]
    said = [m for answer in answers for m in (answer.system, *answer.messages) if m]
    texts: dict[str, tuple[int, list[str]]] = {
        "name": (LONGEST_SPEC, [settings.name, patient.label if patient else ""]),
        "system": (LONGEST_MESSAGE, [settings.system]),
        "tools": (LONGEST_TOOLS, [settings.tools]),
        "memory": (LONGEST_SPEC, [p.memory for p in settings.panes] + [a.memory for a in answers]),
        "facts": (
            LONGEST_MESSAGE,
            [f.name + f.question + "".join(f.wordings) for f in settings.facts],
        ),
        "user": (LONGEST_MESSAGE, [turn.question for turn in experiment.turns]),
        "messages": (
            LONGEST_ANY,
            texts_of(said + (patient.messages if patient else [])),
        ),
    }
    known = [f for some in answers for f in some.profile]
    known += [fact for update in experiment.updates for fact in update.profile + update.learned]
    texts["profile"] = LONGEST_MESSAGE, [f"{fact.key}{fact.value}" for fact in known]
    texts["notes"] = LONGEST_ANY, [str(update.notes) for update in experiment.updates]
    for field, (limit, found) in texts.items():
        if (length := max(map(len, found), default=0)) > limit:
            raise Problem("import_too_long", field=field, length=length, limit=limit)
