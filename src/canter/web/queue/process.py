"""A job's process, from the server's side."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import IO, cast

from canter.web.models import Job
from canter.web.queue import status
from canter.web.queue.worker import STOP, Assignment
from canter.web.site import Site

LOG = "worker.log"
_SECRETS = ("DATABASE_URL", "CANTER_MAIL_URL")


class Process:
    def __init__(self, job: Job, site: Site) -> None:
        self.job = job  # as it was claimed
        self.command = ""
        self.note = ""  # why the queue stopped it
        self._began = self._commanded = time.monotonic()
        job.directory.mkdir(parents=True, exist_ok=True)
        (job.directory / status.FILE).unlink(missing_ok=True)
        with (job.directory / LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "canter.web.queue.worker"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=job.directory,  # which an import may search, and which holds no code
                env={name: value for name, value in os.environ.items() if name not in _SECRETS},
                start_new_session=True,  # Ctrl-C is for the server, which then lets it save
            )
        self._input = cast(IO[bytes], self._process.stdin)
        assignment = Assignment(
            str(job.folder), job.task, job.seeds, job.given, site.workers, site.ray
        )
        self._send(json.dumps(assignment))

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_unheeded(self) -> float:
        return time.monotonic() - self._commanded if self.command else 0.0

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def tell(self, command: str, note: str = "") -> None:
        """A stop outranks a pause."""
        if self.command not in (command, STOP):
            self.command, self.note, self._commanded = command, note, time.monotonic()
            self._send(command)

    def dismiss(self) -> None:
        """It saves and ends, just as if the server had died."""
        with suppress(OSError):
            self._input.close()

    def end(self, patience: float = 0) -> None:
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        self._process.wait()

    def _send(self, line: str) -> None:
        with suppress(OSError):  # it has ended, which the dispatcher will see
            self._input.write(f"{line}\n".encode())
            self._input.flush()
