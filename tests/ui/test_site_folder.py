"""`memory-lab site` replaces only what it wrote itself."""

import pytest

from demo.cli import main
from demo.ui.site import folder


@pytest.fixture
def files(monkeypatch):
    """What the next run writes. Drawing the real site is for test_site.py."""
    files = {"index.html": "one", "screens/old.js": "old"}

    async def site_files(lessons, tell):
        return dict(files)

    monkeypatch.setattr(folder, "site_files", site_files)
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")  # the command sets it, and this puts it back
    return files


def contents(path):
    found = (one for one in path.rglob("*") if one.is_file() and one.name != folder.LIST_OF_FILES)
    return {one.relative_to(path).as_posix(): one.read_text() for one in found}


def test_a_second_run_replaces_its_own_files_and_keeps_any_other(files, tmp_path, capsys):
    site = tmp_path / "my site"
    assert main(["site", str(site)]) == 0
    said = capsys.readouterr().out
    assert f"Open {site / 'index.html'}" in said and f"hf upload NAME '{site}' ." in said
    (site / "screens" / "mine.txt").write_text("mine")
    files.clear()
    files["index.html"] = "two"
    assert main(["site", str(site)]) == 0
    assert contents(site) == {"index.html": "two", "screens/mine.txt": "mine"}

    files["screens/mine.txt"] = "ours"
    assert main(["site", str(site)]) == 2
    assert contents(site)["screens/mine.txt"] == "mine"


@pytest.mark.parametrize("name", ["work", "work/index.html", "work/index.html/below"])
def test_what_it_did_not_make_is_left_alone(name, files, tmp_path, capsys):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "index.html").write_text("a term's work")
    assert main(["site", str(tmp_path / name)]) == 2
    assert contents(tmp_path / "work") == {"index.html": "a term's work"}
    assert str(tmp_path / name) in capsys.readouterr().err


def test_an_empty_folder_will_do_and_its_list_reaches_nothing_outside(files, tmp_path):
    (site := tmp_path / "site").mkdir()
    assert main(["site", str(site)]) == 0
    (outside := tmp_path / "outside.txt").write_text("kept")
    with (site / folder.LIST_OF_FILES).open("a") as listed:
        listed.write(f"\n../outside.txt\n{outside}\n\n")
    assert main(["site", str(site)]) == 0 and outside.read_text() == "kept"


@pytest.mark.parametrize("order", ["site OUT --lessons none", "--lessons none site OUT"])
def test_a_missing_folder_of_lessons_is_named_before_anything_is_written(
    order, files, tmp_path, capsys
):
    assert main([str(tmp_path / word) if word == "OUT" else word for word in order.split()]) == 2
    assert "none" in capsys.readouterr().err and not (tmp_path / "OUT").exists()
