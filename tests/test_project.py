"""What holds the project together: its texts, its imports and its documented examples."""

import re
import string
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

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


@pytest.mark.parametrize(
    ("system", "machine", "release", "has_wheel"),
    [
        ("linux", "x86_64", "6.6.87.2-microsoft-standard-WSL2", True),
        ("linux", "aarch64", "5.19.0+", True),
        ("linux", "armv7l", "6.1.0", False),
        ("win32", "AMD64", "11", True),
        ("win32", "ARM64", "11", False),
        ("darwin", "x86_64", "21.6.0", False),
        ("darwin", "arm64", "20.6.0", False),
        ("darwin", "x86_64", "22.1.0", True),
        ("darwin", "arm64", "25.2.0", True),
    ],
)
def test_the_engine_is_required_only_where_it_has_a_wheel(system, machine, release, has_wheel):
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    (engine,) = [Requirement(line) for line in lines if line.startswith("xllamacpp")]
    computer = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    assert engine.marker.evaluate(computer) == has_wheel
