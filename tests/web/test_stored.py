"""What the first release of the web app stored must open in every later one. Never edit those."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from own_robots import ROVER
from serving import PASSWORD, Server

import canter

TESTS = Path(__file__).parents[1]
STORED = TESTS / "web" / "version-1"
RUN, ROBOT, STUDY = "0123456789ab", "ba9876543210", "00000000cafe"


def test_accounts_tokens_runs_and_robots_of_version_1_open(tmp_path):
    server, robot = Server(tmp_path, DATABASE_URL=""), tmp_path / "web" / "robots" / ROBOT
    shutil.copytree(TESTS / "runs" / "version-2", server.folder(RUN))
    shutil.copytree(ROVER.parent, robot / "task")
    shutil.copy(STORED / "outcome.json", robot)
    with closing(sqlite3.connect(tmp_path / "web" / "canter.sqlite3")) as database:
        database.executescript((STORED / "canter.sql").read_text())

    with server:
        user = server.visitor()
        assert "Kept run" in user.submit("/sign-in/", username="rider", password=PASSWORD).text
        assert "Added a floor" in user.get(f"/robots/{ROBOT}/").text
        assert 'value="Rover 1 again"' in user.get(f"/runs/{STUDY}/clone/").text
        user.headers["Authorization"] = "Bearer canter_only-for-this-test"
        assert user.run(RUN)["score"] == canter.Run(server.folder(RUN)).score
        assert user.run(STUDY)["given"]["env_args"] == {"goal.speed": 1}
