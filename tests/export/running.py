"""Exported controllers, built and loaded as their users would, behind one interface."""

import ctypes
import json
import runpy
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from canter.export import export_policy
from canter.network import LINEAR
from canter.policy import Policy
from canter.spaces import Spaces

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wconversion", "-Wdouble-promotion"]


def random_policy(observations, actions, network=LINEAR, seed=0, task="Made-up-v0"):
    """Scales span 1e-2 to 1e4, the most that training gives. One input in four is ignored."""
    spaces, random = Spaces.of(observations, actions), np.random.default_rng(seed)
    scale = 10 ** random.uniform(-2, 4, spaces.inputs) * (np.arange(spaces.inputs) % 4 != 3)
    weights = random.normal(0, 0.5, network.size(spaces))
    return Policy(weights, random.normal(0, 2, spaces.inputs), scale, spaces, task, network)


def save(policy, folder):
    (path := folder / "saved.npz").write_bytes(policy.to_bytes())
    return path


def run_compiler(folder, *arguments, compiler="gcc"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler} on the PATH")
    standard = "-std=c99" if compiler == "gcc" else "-std=c++11"
    command = [compiler, standard, *STRICT, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@dataclass
class Exported:
    """Call it with observations (batch, n) for actions (batch, p) and faults (batch,)."""

    folder: Path
    run: object

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    def __call__(self, obs):
        return self.run(np.ascontiguousarray(obs, np.float32))


def exported(policy, format, folder, flags=("-O2",)):
    out = export_policy(save(policy, folder), format=format, out=folder / format, open_task="never")
    run = _c(out, flags) if format == "c" else _onnx(out) if format == "onnx" else _numpy(out)
    return Exported(out, run)


def _c(folder, flags):
    # Linked with no library at all: a call to libm or malloc would be undefined.
    bare = ["-shared", "-fPIC", "-nostdlib", "-fno-stack-protector", "-Wl,--no-undefined"]
    run_compiler(folder, *flags, *bare, "policy.c", "-o", "policy.so")
    library = ctypes.CDLL(str(folder / "policy.so"))
    size = len(Exported(folder, None).manifest["outputs"])

    def run(batch):
        actions = np.full((len(batch), size), np.nan, np.float32)
        for obs, action in zip(batch, actions, strict=True):
            library.policy_act(obs.ctypes, action.ctypes)
        return actions, np.array([library.policy_faults(obs.ctypes) for obs in batch])

    return run


def _onnx(folder):
    import onnx
    import onnxruntime

    onnx.checker.check_model(folder / "policy.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(
        folder / "policy.onnx", options, providers=["CPUExecutionProvider"]
    )
    return lambda batch: model.run(["action", "faults"], {"obs": batch})


def _numpy(folder):
    module = runpy.run_path(str(folder / "policy.py"))
    return lambda batch: (module["act"](batch), module["faults"](batch))
