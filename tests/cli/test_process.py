"""The command line as its own process, on real environments."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from toy import assert_same_run

import canter

CANTER = [sys.executable, "-m", "canter"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return subprocess.run([*CANTER, *line.split()], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("line", ["--help", "train --help", "--version"])
def test_help_imports_no_other_package(line):
    script = """
import contextlib, sys
before = set(sys.modules)
from canter.cli import main
with contextlib.suppress(SystemExit):
    main(sys.argv[1:])
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *line.split()], text=True)
    assert printed.splitlines()[-1] == "{'canter'}"


def test_one_command_teaches_the_cheetah_to_run_and_films_it(tmp_path):
    finished = run("train HalfCheetah-v5 --target 1500 --json")
    result = json.loads(finished.stdout)
    assert (result["engine"], result["stopped"]) == ("lanes", "target")
    assert result["score"] > 1400
    assert [Path(video).stem.partition("-")[0] for video in result["videos"]] == [
        *["iteration"] * 3,
        "reel",
    ]
    assert "warn" not in finished.stderr.lower()
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]

    [clip] = run(f"video {result['run']} --videos 1 --seconds 0.2").stdout.splitlines()
    assert Path(clip).name == f"iteration-{result['best_iteration']:06}.mp4"


def test_a_killed_run_resumes_to_the_same_bits():
    line = "train Pendulum-v1 --directions 2 --videos 0 --workers 1 --time 1h --out killed"
    with subprocess.Popen([*CANTER, *line.split()], stderr=subprocess.DEVNULL) as process:
        try:
            while not Path("killed", "last.npz").exists():
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.05)
            with pytest.raises(canter.InputError, match="Another process is writing"):
                canter.resume("killed")
        finally:
            process.kill()
    iterations = len(canter.Run("killed").metrics) + 3
    resumed = canter.resume("killed", iterations=iterations)
    unbroken = canter.train("Pendulum-v1", directions=2, videos=0, iterations=iterations)
    assert_same_run(resumed, unbroken)
