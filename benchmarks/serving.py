"""A real `canter serve` on loopback, and visitors to it. For the benchmark and the tests."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import requests

PASSWORD = "gallop-trot-canter"


class Server:
    def __init__(self, home, *flags, **variables):
        self.home, self._flags = Path(home), flags
        self.home.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"CANTER_HOME": str(home)} | variables
        self.port = 0

    def start(self):
        command = ["serve", "--port", str(self.port), *self._flags]
        with (self.home / "log").open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "canter", *command],
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as out:
            self.greeting = out.readline()
        assert self.greeting, self.log
        self.port = wait_for(lambda: re.findall(r"://[^ ]+:(\d+)", self.greeting + self.log))[0]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def manage(self, *words):
        command = [sys.executable, "-m", "canter", "manage", *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    @property
    def log(self):
        return (self.home / "log").read_text()

    def folder(self, id):
        return self.home / "web" / "jobs" / id / "run"

    def visitor(self, name=None):
        """With a name, they sign up and make a token."""
        visitor = Visitor(self.url)
        if name:
            visitor.sign_up(name)
            page = visitor.submit("/account/", name="script").text
            visitor.headers["Authorization"] = "Bearer " + re.findall(r">(canter_[\w-]+)<", page)[0]
        return visitor

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Visitor(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, url, **options):
        return super().request(method, self.url + url, timeout=60, **options)

    def submit(self, path, **fields):
        self.get(path)
        return self.post(path, {"csrfmiddlewaretoken": self.cookies["canter_csrf"], **fields})

    def sign_up(self, name):
        return self.submit("/sign-up/", username=name, password1=PASSWORD, password2=PASSWORD)

    def start(self, task, **settings):
        reply = self.post("/api/runs", json={"task": task, **settings})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def run(self, id):
        return self.get(f"/api/runs/{id}").json()

    def wait(self, id, is_there=lambda run: run["state"] not in ("queued", "running")):
        return wait_for(lambda: is_there(run := self.run(id)) and run)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return outcome
