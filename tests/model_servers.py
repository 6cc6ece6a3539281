"""Real Ollama and llama-server on loopback, each with the smallest model."""

import os
import subprocess

import httpx

from demo.models.local.weights import find_gguf
from demo.texts import Problem
from tests.stores import Server, free_port, missing, program

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 1024
KEY = "only-for-tests"
CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)


def small_model():
    try:
        return find_gguf(SMALL, lambda stage, share: None)
    except Problem as problem:
        missing(f"The small model ({problem})")


class ModelServer(Server):
    not_ready = httpx.HTTPError

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.root = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"

    def run(self, route):
        httpx.get(self.root + route, trust_env=False).raise_for_status()

    def restart(self, context):
        self.stop()
        self.start(context)


class Ollama(ModelServer):
    ping = "/"

    def start(self, context=CONTEXT):
        settings = {"HOME": self.folder, "OLLAMA_HOST": self.root, "OLLAMA_NO_CLOUD": 1}
        settings["OLLAMA_CONTEXT_LENGTH"] = context
        ollama = ["env", *(f"{name}={value}" for name, value in settings.items())]
        ollama.append(program("ollama"))
        modelfile = f'FROM {small_model()}\nTEMPLATE """{CHATML}"""\nPARAMETER stop <|im_end|>\n'
        (self.folder / "Modelfile").write_text(modelfile)
        self.command = [*ollama, "serve"]
        super().start()
        subprocess.run([*ollama, "create", "tiny"], cwd=self.folder, capture_output=True)


class LlamaServer(ModelServer):
    ping = "/health"

    def start(self, context=CONTEXT):
        """With two slots, and the option that makes it forget as it writes."""
        options = f"--port {self.port} --host 127.0.0.1 --api-key {KEY} --offline"
        options += f" --ctx-size {2 * context} --parallel 2 --context-shift"
        options += f" --threads {min(os.cpu_count(), 4)}"
        self.command = [program("llama-server"), "--model", small_model(), *options.split()]
        super().start()
