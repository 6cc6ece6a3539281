"""Other ways to install the lab, each rehearsed in an environment of its own.

They need the package index and a few minutes, so they run only when named, as .ci/run does.
"""

import json
import re
import shutil
import subprocess
import sys

import httpx
import pytest
from gradio_client import Client

from tests.browser import ROOT
from tests.space import a_class_arrives

ON_EVERY_SPACE = {
    "SYSTEM": "spaces",  # without it, Gradio takes none of its branches for a Space
    "SPACE_ID": "lab/lab",
    "GRADIO_SERVER_NAME": "0.0.0.0",
    "GRADIO_NUM_PORTS": "1",
    "GRADIO_SSR_MODE": "True",
    "GRADIO_THEME": "huggingface",
}


def call(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, **options)


@pytest.fixture
def install(tmp_path):
    call(sys.executable, "-m", "uv", "venv", "-q", "--python", sys.executable, tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"

    def install(*what):
        call(sys.executable, "-m", "uv", "pip", "install", "-q", "--python", python, *what)
        return python

    return install


@pytest.fixture
def clone(tmp_path):
    call("git", "clone", "-q", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def assert_serves_samples_and_lessons(lab):
    client = Client(lab.url, verbose=False)
    page = str(list(client.submit(f"es:{'x' * 32}", "{}", api_name="/arrive")))
    client.close()
    assert "Marta Quiroga" in page and "El nombre olvidado" in page
    return page


@pytest.mark.parametrize("platform", ["linux", "windows", "macos"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_the_readmes_install_needs_no_compiler(python, platform):
    target = "--python-version", python, "--python-platform", platform
    resolve = sys.executable, "-m", "uv", "pip", "compile", "--only-binary", ":all:", *target
    assert (
        "gradio=="
        in call(*resolve, ROOT / "requirements.txt", capture_output=True, text=True).stdout
    )


def test_the_notebook_runs_with_only_what_its_install_cell_names(install, server, tmp_path):
    python = install("pip", "nbclient", "ipykernel")  # what Jupyter itself is
    path = tmp_path / "Apellido_Nombre.ipynb"
    call(sys.executable, "-m", "demo", "notebook", "--language", "es", "--output", path, cwd=ROOT)
    call(python.with_name("jupyter-execute"), "--inplace", "--timeout=900", path)
    printed = path.read_text("utf-8")
    assert "===== trim: " in printed
    assert len(server.requests) == 5 + 5 * 5 + 3 + 4 * 5 + 5
    assert subprocess.run([python, "-c", "import demo"], capture_output=True).returncode


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, clone, install, server, lab, tmp_path):
    if source == "wheel":
        call(sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", tmp_path, clone)
        python = install(*tmp_path.glob("*.whl"))
    else:
        python = install(f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    program = python.with_name("memory-lab")
    assert_serves_samples_and_lessons(lab(command=[program], PYTHONPATH=""))

    (package,) = tmp_path.glob("env/lib/*/site-packages/demo")
    recording = package / "lessons" / "recordings" / "name.es.1.json"
    swept = call(
        program, "sweep", recording, "--memory", "window:k=1", "--json", capture_output=True
    )
    assert json.loads(swept.stdout)["prompt_tokens"] > 0
    data = {p.relative_to(ROOT / "demo") for p in ROOT.glob("demo/**/*.*") if p.suffix != ".pyc"}
    assert [path for path in data if not (package / path).exists()] == []


def test_without_the_engine_it_runs_and_says_what_the_embedded_model_needs(clone, install, lab):
    python = install(clone)
    call(sys.executable, "-m", "uv", "pip", "uninstall", "-q", "--python", python, "xllamacpp")
    started = lab(command=[python.with_name("memory-lab")], PYTHONPATH="", MEMORY_LAB_MODEL="local")
    assert "necesita el paquete xllamacpp" in assert_serves_samples_and_lessons(started)


def test_a_space_installs_and_starts_on_cpu_and_on_zerogpu(clone, install, server, lab, tmp_path):
    """A Space has only requirements.txt at install time, and adds its own packages to it."""
    version = re.search(r"^sdk_version: (\S+)", (clone / "README.md").read_text("utf-8"), re.M)[1]
    install("pip", "datasets", "huggingface-hub", "protobuf")
    python = install(
        "-r", clone / "requirements.txt", f"gradio[oauth,mcp]=={version}", "uvicorn", "spaces"
    )
    keep_on_loopback(*tmp_path.glob("env/lib/*/site-packages/spaces/reloading/server.py"))
    device_service = server.url.removesuffix("/v1")
    for hardware in ({}, {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": device_service}):
        settings = ON_EVERY_SPACE | hardware
        started = lab(command=[python, clone / "app.py"], PYTHONPATH="", **settings)
        assert [page for page in a_class_arrives(started.url) if "Marta Quiroga" not in page] == []
        page = assert_serves_samples_and_lessons(started)
        assert "pacientes reales" in page
        config = httpx.get(f"{started.url}/config", trust_env=False).json()
        assert config["pwa"] and not config["space_id"]  # Gradio sees a Space, but adds no badge
        assert httpx.get(f"{started.url}/manifest.json", trust_env=False).is_success
        started.kill()
    assert server.startups == 1  # sent only when the app has a GPU function


def keep_on_loopback(reloader):
    """On a Space, Gradio starts a server that runs any code sent to it. No proxy hides it here."""
    source = reloader.read_text("utf-8")
    assert "0.0.0.0" in source
    reloader.unlink()  # it may be a link into uv's cache
    reloader.write_text(source.replace("0.0.0.0", "127.0.0.1"), "utf-8")
