"""The lab on a Hugging Face Space. Hugging Face is a stand-in; installs.py has the real install."""

import sys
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
from demo.visitors.keys import HUGGING_FACE, SUGGESTED
from tests.browser import ROOT, expect, go_to
from tests.screens import chatting
from tests.space import a_class_arrives

SPENT = (402, "You have exceeded your monthly included credits for Inference Providers.")


@pytest.fixture
def visitor(router, window, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "lab/lab")
    chatting(tab := window(), memories=["buffer"])
    tab.process.visitor.use_key(HUGGING_FACE, "hf_pasted", SUGGESTED[HUGGING_FACE])
    return tab


@pytest.fixture
def served(server, router, lab):
    """The lab in a process of its own, where Hugging Face's address is the stand-in's too."""
    program = f"""if True:
        from demo.cli import main
        from demo.visitors.keys import PROVIDERS
        PROVIDERS["Hugging Face"] = "{router.url}"
        main()"""
    return lab(command=[sys.executable, "-c", program], SPACE_ID="lab/lab")


def test_a_class_arrives_together_on_zerogpu(server, lab):
    told = a_class_arrives(lab(SPACES_ZERO_GPU="true").url)
    assert [page for page in told if "Marta Quiroga" not in page] == []


def test_the_front_matter_asks_nothing_of_a_visitors_account():
    asked = yaml.safe_load((ROOT / "README.md").read_text("utf-8").split("---")[1])
    assert asked["sdk"] == "gradio" and not [key for key in asked if "oauth" in key]


def test_a_pasted_token_answers_and_is_never_stored(server, router, visitor):
    visitor.act("send", text="One")
    assert router.keys == ["Bearer hf_pasted"] and not server.requests
    stored = b"".join(path.read_bytes() for path in Path().glob("a.db*")).decode("latin-1")
    for text in (stored, visitor.text + str(visitor.signals)):
        assert "One" in text and "hf_pasted" not in text


def test_an_account_with_no_credit_says_so_and_new_credit_needs_only_a_retry(
    server, router, visitor
):
    router.fault = lambda body: SPENT
    visitor.act("send", text="One")
    assert "no inference credit" in visitor.text
    router.fault = lambda body: None
    visitor.click("retry")
    assert "Reply number 2." in visitor.text and not server.requests


def test_an_account_with_no_credit_stops_the_reports(router, tab, do):
    tab.visitor.use_key(HUGGING_FACE, "hf_pasted", "any/model")
    router.fault = lambda body: SPENT
    with pytest.raises(Problem, match="would fail the other 7 too"):
        do(tab, patient.run_all, "samples", "8")
    assert len(router.requests) == 1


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
