"""What holds the project together: its texts, its imports and its documented examples."""

import re
import string
import subprocess
import sys
import tomllib
from pathlib import Path

from demo.texts import LANGUAGES, catalogue
from tests.browser import ROOT


def test_every_text_is_in_both_languages_with_the_same_blanks():
    for key, text in catalogue().items():
        assert set(text) == set(LANGUAGES), key
        en, es = (
            {part[1] for part in string.Formatter().parse(text[x])} - {None} for x in LANGUAGES
        )
        assert en == es, key
    files = [tomllib.loads(path.read_text("utf-8")) for path in ROOT.glob("demo/texts/*.toml")]
    assert sum(map(len, files)) == len(catalogue()), "a key stands in two files"


def test_every_text_that_is_asked_for_exists():
    for path in [*ROOT.glob("demo/**/*.py"), *ROOT.glob("demo/**/*.html")]:
        asked = re.findall(
            r"""\b(?:t|say|notice|Problem)\(\s*["'](\w+)["']\s*[,)]""", path.read_text("utf-8")
        )
        assert set(asked) <= set(catalogue()), path


def test_imports_run_one_way():
    """The layers are in pyproject.toml."""
    program = Path(sys.executable).with_name("lint-imports")
    linted = subprocess.run([program, "--no-cache"], cwd=ROOT, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
