"""The lab on a Hugging Face Space. Hugging Face is a stand-in; installs.py has the real install."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from genai_prices.data_snapshot import get_snapshot
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from demo.models.choice import DEFAULT_HOSTED
from demo.models.local import convert, weights
from demo.texts import Problem
from demo.ui.panels import patient
from demo.visitors import lobby, sign_in
from demo.visitors.keys import HUGGING_FACE, SUGGESTED
from tests.browser import ROOT, control, expect, export, go_to, new_chat, send
from tests.screens import chatting
from tests.space import SECRET, a_class_arrives
from tests.stores import free_port

SPENT = (402, "You have exceeded your monthly included credits for Inference Providers.")


@pytest.fixture
def space(hub, monkeypatch):
    for name, value in hub.settings().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def visitor(space, window):
    chatting(tab := window(), memories=["buffer"])
    return tab


@pytest.fixture
def served(server, hub, lab):
    """The lab in a process of its own, where Hugging Face's address is the stand-in's too."""
    program = f"""if True:
        from demo.cli import main
        from demo.visitors.keys import PROVIDERS
        PROVIDERS["Hugging Face"] = "{hub.router.url}"
        main()"""
    port = free_port()
    return lab(command=[sys.executable, "-c", program], port=port, **hub.settings(port))


def set_out(tab):
    tab.click("sign_in")
    return tab.signals["leave"]


def sign_in_at(hub, tab):
    tab.act("finish_sign_in", **hub.consent(set_out(tab)))


def test_a_class_arrives_together_on_zerogpu(server, lab):
    told = a_class_arrives(lab(SPACES_ZERO_GPU="true").url)
    assert [page for page in told if "Marta Quiroga" not in page] == []


def test_the_front_matter_asks_for_sign_in_and_for_models_alone():
    asked = yaml.safe_load((ROOT / "README.md").read_text("utf-8").split("---")[1])
    assert (asked["hf_oauth"], asked["hf_oauth_scopes"]) == (True, [sign_in.SCOPE])


@pytest.mark.parametrize(
    "lacking", [{"OAUTH_CLIENT_ID": ""}, {"SPACE_HOST": ""}, {"OAUTH_SCOPES": "openid profile"}]
)
def test_sign_in_is_offered_only_where_it_is_configured(space, window, monkeypatch, lacking):
    assert window().controls("sign_in")
    for name, value in lacking.items():
        monkeypatch.setenv(name, value)
    assert not (tab := window()).controls("sign_in")
    tab.act("sign_in")
    assert "does not offer sign-in" in tab.warning and "leave" not in tab.signals


def test_a_custom_domain_is_not_where_visitors_come_back(space, window, monkeypatch):
    monkeypatch.setenv("SPACE_HOST", "lab-lab.hf.example,lab.example")
    assert "redirect_uri=https%3A%2F%2Flab-lab.hf.example%2F&" in set_out(window())


def test_a_sign_in_answers_on_the_visitors_account_and_is_never_stored(server, hub, visitor):
    sign_in_at(hub, visitor)
    visitor.act("send", text="One")
    (token,), (request,) = hub.tokens, hub.router.requests
    assert (hub.router.keys, request["model"]) == ([f"Bearer {token}"], SUGGESTED[HUGGING_FACE])
    assert "your account" in visitor.panels["header"] and not server.requests
    stored = b"".join(path.read_bytes() for path in Path().glob("a.db*")).decode("latin-1")
    for text in (stored, visitor.text + str(visitor.signals)):
        assert "One" in text and token not in text and SECRET not in text

    assert visitor.process.page.lobby.visitor("b" * 32).model is visitor.process.model


@pytest.mark.parametrize("way_out", ["forget_key", "delete_everything"])
def test_signing_out_drops_the_token(server, hub, visitor, way_out):
    sign_in_at(hub, visitor)
    visitor.go_to("settings").click(way_out)
    chatting(visitor, "One", memories=["buffer"])
    assert server.keys == ["Bearer sk-operator-secret"] and not hub.router.keys
    assert visitor.controls("sign_in")


def test_a_sign_in_goes_on_to_another_model_until_a_token_is_pasted(hub, visitor):
    sign_in_at(hub, visitor)
    for key, whose in (("", "your account"), ("hf_pasted", "your key")):
        visitor.process.visitor.use_key(HUGGING_FACE, key, "other/model")
        visitor.act("send", text="One")
        assert whose in visitor.panels["header"]
    assert hub.router.keys == [f"Bearer {hub.tokens[0]}", "Bearer hf_pasted"]
    assert {request["model"] for request in hub.router.requests} == {"other/model"}


@pytest.mark.parametrize("ending", [401, 403, "restart"])
def test_a_sign_in_that_has_ended_says_so_and_spends_no_other_key(server, hub, visitor, ending):
    sign_in_at(hub, visitor)
    if ending == "restart":
        visitor.process.restart()
    hub.router.fault = lambda body: ending
    visitor.act("send", text="One")
    assert "sign-in has ended" in visitor.panels["header"] and visitor.controls("forget_key")

    hub.router.fault = lambda body: None
    sign_in_at(hub, visitor)
    visitor.click("retry")
    assert hub.router.keys[-1] == f"Bearer {hub.tokens[1]}" and not server.requests
    assert "Reply number" in visitor.text and "has ended" not in visitor.panels["header"]


def test_a_spent_allowance_says_so_and_new_credit_needs_only_a_retry(server, hub, visitor):
    sign_in_at(hub, visitor)
    hub.router.fault = lambda body: SPENT
    visitor.act("send", text="One")
    assert "allowance for this month is used up" in visitor.text
    hub.router.fault = lambda body: None
    visitor.click("retry")
    assert "Reply number 2." in visitor.text and not server.requests


def test_a_spent_allowance_stops_the_reports(hub, tab, do):
    tab.visitor.sign_in("hf_oauth_token")
    hub.router.fault = lambda body: SPENT
    with pytest.raises(Problem, match="would fail the other 7 too"):
        do(tab, patient.run_all, "samples", "8")
    assert len(hub.router.requests) == 1


def test_a_link_cannot_put_one_visitor_on_anothers_account(hub, visitor, run):
    theirs = hub.consent(run(visitor.process.page.lobby.sign_in.address("someone else")))
    for state in (theirs["state"], "", "ñ-ñ"):
        visitor.act("finish_sign_in", code=theirs["code"], state=state)
        assert "began somewhere else" in visitor.warning
    assert not hub.tokens


def test_a_sign_in_outlasts_the_visitors_time_in_memory(hub, visitor, run):
    answer, served = hub.consent(set_out(visitor)), visitor.process.page.lobby
    served.close_tab(visitor.session)
    run(served.tidy(time.monotonic() + 2 * lobby.RELEASE_AFTER))
    assert not served.visitors
    visitor.act("finish_sign_in", **answer)
    assert "your account" in visitor.panels["header"]


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda hub, patch: hub.codes.clear(), "did not complete the sign-in (400)"),
        (lambda hub, patch: hub.close(), "could not be reached"),
        (lambda hub, patch: patch.setattr(sign_in, "SECONDS_TO_RETURN", -9), "too long ago"),
    ],
)
def test_a_sign_in_that_fails_says_why(hub, visitor, monkeypatch, trouble, said):
    answer = hub.consent(set_out(visitor))
    trouble(hub, monkeypatch)
    visitor.act("finish_sign_in", **answer)
    assert said in visitor.warning and "the lab&#39;s key" in visitor.panels["header"]


def test_a_visitor_signs_in_with_a_browser(server, hub, served, browser):
    page = browser.new_page(locale="en-GB")
    page.goto(served.url)
    thread = new_chat(page).locator(".lab-header").get_attribute("data-thread")
    for choice, outcome in (("Deny", "permission was not given"), ("Authorize", "your account")):
        page.get_by_role("button", name="Sign in with Hugging Face").click()
        page.get_by_role("link", name=choice).click()
        page.get_by_text(outcome).wait_for()
    assert page.url == f"{served.url}/"
    page.reload()
    expect(page.locator(".lab-header")).to_have_attribute("data-thread", thread)
    send(page, "Hello", 1)
    (token,) = hub.tokens
    assert set(hub.router.keys) == {f"Bearer {token}"} and not server.requests

    kept = page.evaluate("JSON.stringify([localStorage, sessionStorage])") + page.content()
    assert token not in kept + export(page, "json").read_text("utf-8") + served.log.read_text()
    assert [cookie["name"] for cookie in page.context.cookies()] == ["memoryLabSecret"]  # loopback
    assert token not in str(page.context.cookies())
    control(page, "forget_key").click()
    expect(page.locator("#header .model")).to_contain_text("the lab's key")


@pytest.mark.parametrize("storage", ["kept", "blocked"])
def test_signing_in_inside_the_hubs_frame(hub, served, browser, storage):
    page = browser.new_page(locale="es-CO")
    if storage == "blocked":
        page.add_init_script("""for (const name of ["localStorage", "sessionStorage"])
            Object.defineProperty(window, name, { get() { throw new DOMException(); } });""")
    page.goto(f"{hub.url}/spaces/lab/lab?app={served.url}")
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Iniciar sesión con Hugging Face").click(timeout=60_000)
    if storage == "blocked":
        expect(frame.locator("#warnings")).to_contain_text(f"{served.port}/ en una pestaña propia")
        assert not hub.codes  # it did not leave, so its threads are still there
    else:
        frame.get_by_role("link", name="Authorize").click()
        expect(frame.locator("#header .model")).to_contain_text("tu cuenta")


def test_choosing_a_provider_offers_a_model_that_it_serves(served, visit):
    go_to(page := visit(served), "Settings")
    provider, name = page.get_by_label("Provider"), page.get_by_label("Model", exact=True)
    expect(name).to_have_value(DEFAULT_HOSTED)
    provider.click()
    page.get_by_role("option", name=HUGGING_FACE).click()
    expect(name).to_have_value(SUGGESTED[HUGGING_FACE])
    name.focus()
    provider.fill("Open")
    provider.press("ArrowDown")
    provider.press("Enter")
    expect(name).to_have_value(DEFAULT_HOSTED)

    name.fill("my-choice")
    provider.focus()  # passing through the list must not undo what was typed
    page.locator("#key input").fill("hf_pasted")
    page.get_by_role("button", name="Use my key").click()
    expect(page.locator("#header .model")).to_contain_text("my-choice")
    expect(name).to_have_value("my-choice")


def test_the_price_list_has_the_suggested_model_at_hugging_face():
    routes = [one for one in get_snapshot().providers if one.id.startswith("huggingface")]
    served = [model.id for route in routes for model in route.models if not model.deprecated]
    assert served.count(SUGGESTED[HUGGING_FACE]) > 1


@pytest.mark.parametrize("files", [["a.gguf"], ["1.safetensors", "2.safetensors"]])
def test_a_download_by_xet_never_goes_backwards(files, monkeypatch, tmp_path):
    def download(repository, name, local_dir, tqdm_class):
        """The hub's own reporter, told of bytes that are received before they are written."""
        options = {"reconstruction_desc": name, "total": 100, "log_level": 0}
        with XetDownloadProgressReporter(tqdm_class=tqdm_class, **options) as reporter:
            for received, written in ((30, 0), (60, 10), (90, 40), (104, 70), (104, 100)):
                report = SimpleNamespace(
                    total_bytes=100,
                    total_bytes_completed=written,
                    total_transfer_bytes_completed=received,
                    total_bytes_completion_rate=None,
                    total_transfer_bytes_completion_rate=None,
                )
                reporter.update_progress(report)
                reporter.transfer_bar.refresh()
                reporter.reconstruction_bar.refresh()
        (path := tmp_path / name).write_text("{}")
        return path

    monkeypatch.setenv("MEMORY_LAB_CACHE", str(tmp_path))
    monkeypatch.setattr(weights.hub, "list_repo_files", lambda source: files)
    monkeypatch.setattr(weights.hub, "hf_hub_download", download)
    monkeypatch.setattr(convert, "check_convertible", lambda config, source: None)
    monkeypatch.setattr(convert, "convert", lambda folder, target, progress: target.touch())
    shares = []
    weights.find_gguf("some/model", lambda stage, share: shares.append(share))
    assert shares == sorted(shares) and 0.3 / len(files) in shares and shares[-1] == 1
