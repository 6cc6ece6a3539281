"""A Space downloads the model when it is built, as the README's front matter asks."""

from demo.models.local import weights
from demo.models.local.embedded import DEFAULT
from tests.browser import ROOT


def test_the_file_that_a_space_preloads_is_used_where_it_lies(tmp_path, monkeypatch):
    repository, name = weights.READY[DEFAULT]
    assert f"preload_from_hub:\n  - {repository} {name}\n" in (ROOT / "README.md").read_text(
        "utf-8"
    )

    cached = tmp_path / f"models--{repository.replace('/', '--')}"
    file = cached / "snapshots" / "abc123" / name
    for path, text in ((cached / "refs" / "main", "abc123"), (file, "GGUF")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    monkeypatch.setattr(weights.hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert weights.find_gguf(DEFAULT, lambda stage, share: None) == file
