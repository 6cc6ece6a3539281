"""The `store_url` fixture: an empty store of each kind, the servers real and throwaway."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

PASSWORD = "only-for-tests"
ON_A_SERVER = [pytest.param(kind, marks=pytest.mark.server) for kind in ("postgres", "redis")]
SERVERS = pytest.StashKey[dict]()


def missing(what):
    stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
    stop(f"{what} is not available")


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(debian[-1]) if debian else shutil.which(name) or missing(name)


def driver(name):
    try:
        return __import__(name)
    except ImportError:
        missing(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A server process of our own. Subclasses give its `command`, `url` and `run`."""

    user = None

    def start(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                self.command, user=self.user, cwd=self.folder, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.run(self.ping)
            except self.not_ready:
                time.sleep(0.05)
        self.stop()
        pytest.fail(f"The server did not start: {(self.folder / 'output').read_text()}")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)


class Postgres(Server):
    ping = "SELECT 1"
    wipe = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.not_ready = driver("psycopg").OperationalError
        self.url = f"postgresql://lab:{PASSWORD}@127.0.0.1:{port}/postgres"
        self.command = [program("postgres"), "-Ddata", f"-p{port}", "-h127.0.0.1", "-k", "", "-F"]
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.user = "postgres"
            for path in (folder, folder / "password"):
                shutil.chown(path, self.user)
        options = ["-Ddata", "-Ulab", "-Apassword", "--pwfile=password", "--no-sync", "--no-locale"]
        subprocess.run(
            [program("initdb"), *options],
            user=self.user,
            cwd=folder,
            check=True,
            capture_output=True,
        )

    def run(self, command):
        with driver("psycopg").connect(self.url) as connection:
            connection.execute(command)


class Redis(Server):
    ping = "PING"
    wipe = "FLUSHALL"

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.not_ready = driver("redis").ConnectionError
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        options = f"--port {port} --bind 127.0.0.1 --requirepass {PASSWORD}"
        self.command = [program("redis-server"), *options.split()]

    def run(self, command):
        with driver("redis").from_url(self.url) as client:
            client.execute_command(command)


class Mongo(Server):
    """Not a store of the lab's: it holds a LangChain history, in the manual's example."""

    ping = "ping"
    wipe = "dropDatabase"

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.not_ready = driver("pymongo").errors.ConnectionFailure
        self.url = f"mongodb://127.0.0.1:{port}"
        options = f"--port {port} --bind_ip 127.0.0.1 --dbpath . --nounixsocket"
        self.command = [program("mongod"), *options.split()]

    def run(self, command):
        with driver("pymongo").MongoClient(self.url, serverSelectionTimeoutMS=1000) as client:
            client.chat_history.command(command)


def empty_server(config, kind):
    """Started once a run. Kept on `config`, so that `store_url` is the only fixture to import."""
    servers = config.stash.setdefault(SERVERS, {})
    if kind not in servers:
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        # Not under tmp_path, which the postgres user may not enter.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        server = {"postgres": Postgres, "redis": Redis, "mongodb": Mongo}[kind](folder)
        server.start()
        cleanup.callback(server.stop)
        servers[kind] = server
    servers[kind].run(servers[kind].wipe)
    return servers[kind]


@pytest.fixture(params=["sqlite", "file", *ON_A_SERVER])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'new folder' / 'lab.sqlite'}"
    if request.param == "file":
        return (tmp_path / "new folder" / "logs").as_uri()
    return empty_server(request.config, request.param).url
