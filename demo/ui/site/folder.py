"""The site's folder: what goes in it, and replacing only what an earlier run put there."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from markupsafe import Markup

from demo.formats.templating import templates_in
from demo.lessons.files import Offered
from demo.texts import LANGUAGES, Problem, say
from demo.ui.render import STYLES
from demo.ui.site.drawing import lobby_without_a_model
from demo.ui.site.guided_path import LIMITS, GuidedPath
from demo.visitors.tables import sample_table

HERE = Path(__file__).parent
LIST_OF_FILES = ".memory-lab-site"
SHARED_SCRIPTS = ["showing", "menus", "copying", "scrolling", "keys", "projector", "explaining"]
OWN_SCRIPTS = ["address", "painting", "actions", "site"]
README = """---
title: Memory Lab
emoji: 🧠
colorFrom: indigo
colorTo: green
sdk: static
app_file: index.html
license: mit
short_description: See what a chatbot really remembers, prompt by prompt
---

Memory Lab's guided path, as `memory-lab site` writes it. Open `index.html`.
"""


async def write_site(folder: Path, lessons: Offered, tell: Callable[[str], None]) -> None:
    try:
        earlier = _written_earlier(folder)  # a refusal comes before the long part
        files = await site_files(lessons, tell)
        _replace(folder, earlier, files)
    except OSError as error:
        raise Problem("site_unwritable", path=str(folder), reason=error.strerror) from None


async def site_files(lessons: Offered, tell: Callable[[str], None]) -> dict[str, str]:
    files, chats = {"README.md": README, ".nojekyll": ""}, {}
    with TemporaryDirectory() as scratch:
        lobby = lobby_without_a_model(Path(scratch), lessons)
        for language in LANGUAGES:
            await (path := GuidedPath(lobby, language, tell)).walk()
            files, chats[language] = files | path.files, path.chats
    texts = {
        language: {key: say(f"site_{key}", language) for key in ("live", "unknown", "missing")}
        for language in LANGUAGES
    }
    scripts = [HERE.parent / "bridge" / f"{name}.js" for name in SHARED_SCRIPTS]
    scripts += [HERE / f"{name}.js" for name in OWN_SCRIPTS]
    page = templates_in(HERE).get_template("index.html")
    files["index.html"] = page.render(
        site={
            "chats": chats,
            "texts": texts,
            "samples": [row.key for row in sample_table().rows],
            "limits": [str(limit or "") for limit in LIMITS],
        },
        styles=_joined([HERE / "site.css", *STYLES]),
        scripts=_joined(scripts),
    )
    return files


def _joined(paths: list[Path]) -> Markup:
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in paths))


def _written_earlier(folder: Path) -> set[str]:
    if (listed := folder / LIST_OF_FILES).is_file():
        names = listed.read_text(encoding="utf-8", errors="replace").splitlines()
        return {name for name in names if folder.resolve() in (folder / name).resolve().parents}
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem("site_not_ours", path=str(folder))
    return set()


def _replace(folder: Path, earlier: set[str], files: dict[str, str]) -> None:
    """Whatever else is there stays, such as a .git folder."""
    for name in files.keys() - earlier:
        if (folder / name).exists():
            raise Problem("site_not_ours", path=str(folder / name))
    # Both lists first, so that a run that is cut short can be run again.
    _write(folder / LIST_OF_FILES, "\n".join(sorted({*earlier, *files})))
    for name, text in files.items():
        _write(folder / name, text)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    _write(folder / LIST_OF_FILES, "\n".join(sorted(files)))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")
