"""The Settings section: the system prompt, the limits, threads, profile, key and stored data."""

import gradio as gr

from demo.lab.events import ProfileFact
from demo.lab.limits import check_length
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.panels.header import destination
from demo.ui.panels.threads import thread_names
from demo.ui.render import render
from demo.ui.tab import Tab
from demo.visitors.keys import HUGGING_FACE, PROVIDERS
from demo.visitors.preferences import IN_SETTINGS, default_settings
from memory_strategies.facts.store import patient_namespace

LIMITS = ("temperature", "reply_limit", "context_limit")


def add(page: Page) -> None:
    with gr.Row():
        with gr.Column(min_width=320):
            page.html(lambda tab: render("system.html", tab), "system-box", always=True)
            page.html(lambda tab: render("limits.html", tab), "limits")
            with gr.Group(visible=False) as key_form:
                with gr.Row():
                    provider = gr.Dropdown(list(PROVIDERS), min_width=140)
                    name = gr.Textbox(min_width=140)
                key = gr.Textbox(type="password", elem_id="key")
            page.label(provider, label="provider")
            page.label(name, label="model_name")
            page.control(provider, lambda tab: {"value": _own(tab)[0]}, always=True)
            page.control(name, lambda tab: {"value": _own(tab)[1]}, always=True)
            page.label(key, label="key_label", info="key_info")
            use = page.label(gr.Button(size="md", visible=False), value="key_use")
            for part in (key_form, use):
                page.control(part, lambda tab: {"visible": tab.is_private}, always=True)
            page.html(lambda tab: "" if tab.is_private else render("no_key.html", tab), "no-key")
        with gr.Column(min_width=320):
            page.html(draw_data, "data")

    def use_key(tab: Tab, provider: str, secret: str, model: str) -> None:
        if not tab.is_private:
            raise Problem("key_not_private")
        tab.visitor.use_key(provider, secret, model)
        tab.screen.set(key, value="")

    def suggest_model(tab: Tab, provider: str, typed: str) -> None:
        """Gradio also calls this when the focus only passes by, so a name that fits is kept."""
        fits = ("/" in typed) == (provider == HUGGING_FACE)  # its names are owner/model
        if not (typed.strip() and fits):
            tab.screen.set(name, value=tab.visitor.own_key.model_at(provider))

    page.on([use.click, key.submit], use_key, provider, key, name, on_thread=False, secret=True)
    page.on([provider.input], suggest_model, provider, name, on_thread=False)
    page.actions(set_system, keep_system, set_limit, reset_settings, forget_fact)
    page.actions(forget_key, delete_results, delete_everything, on_thread=False)


def _own(tab: Tab) -> tuple[str, str]:
    """The provider and model of the visitor's key, or a pair to suggest."""
    own = tab.visitor.own_key
    provider = own.provider if own.model else "OpenAI"
    return provider, own.model_at(provider)


def draw_data(tab: Tab) -> str:
    people: dict[tuple[str, ...], list[ProfileFact]] = {}
    for fact in tab.visitor.profiles.facts(tab.experiment.settings.profile):
        people.setdefault(fact.namespace, []).append(fact)
    named = [(_whose(tab, namespace), facts) for namespace, facts in people.items()]
    values = {"threads": thread_names(tab), "people": named, "destination": destination(tab)}
    return render("data.html", tab, **values)


def _whose(tab: Tab, namespace: tuple[str, ...]) -> str:
    if namespace[0] != "patient":  # a student's own strategy may have other namespaces
        return tab.t("about_the_user") if namespace == ("user",) else "/".join(namespace)
    chats = tab.visitor.chats
    for thread, name in thread_names(tab):
        experiment = chats[thread].experiment
        if patient_namespace(experiment.subject) == namespace:
            label = experiment.patient.label if experiment.patient else ""
            return tab.t("about_the_patient", thread=name if label in name else f"{name} · {label}")
    return tab.t("about_a_former_patient")


def set_system(tab: Tab, text: str) -> None:
    """A prompt that came with the thread may name its patient, so an edit of it stays here."""
    check_length(text)
    is_the_visitors = not tab.has_own_system
    tab.change(system=text)
    if is_the_visitors:
        keep_system(tab)


def keep_system(tab: Tab) -> None:
    tab.visitor.check_room()
    tab.visitor.preferences.choose("system", tab.experiment.settings)


def set_limit(tab: Tab, setting: str, value: str) -> None:
    if setting in LIMITS:
        tab.change(**{setting: value or None})
        tab.visitor.preferences.choose(setting, tab.experiment.settings)


def reset_settings(tab: Tab) -> None:
    defaults = default_settings(tab.language)
    tab.change(**{name: getattr(defaults, name) for name in IN_SETTINGS})
    tab.visitor.preferences.reset()


async def forget_fact(tab: Tab, namespace: str, key: str) -> None:
    profile = tab.experiment.settings.profile
    for fact in tab.visitor.profiles.facts(profile):
        if ("/".join(fact.namespace), fact.key) == (namespace, key):
            await tab.visitor.forget_fact(profile, fact)


def forget_key(tab: Tab) -> None:
    tab.visitor.forget_key()


async def delete_results(tab: Tab) -> None:
    await tab.visitor.delete_results()


async def delete_everything(tab: Tab) -> None:
    await tab.visitor.catch_up()
    # An earlier student in this browser, as in a computer room, is someone else.
    for teacher, student in tab.visitor.last_students().items():
        await (await tab.lobby.rooms.of(teacher)).forget(student)
    await tab.lobby.rooms.delete(await tab.lobby.rooms.of(tab.visitor.id))
    await tab.visitor.delete_everything()
    for one in {tab, *tab.visitor.tabs.values()}:
        one.forget_everything()
    tab.open_another()
