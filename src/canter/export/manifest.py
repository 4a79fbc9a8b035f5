"""manifest.json: all that a caller must know to wire a controller to a robot."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from canter import archive
from canter.export.controller import Controller
from canter.export.interface import Interface
from canter.export.origin import Origin
from canter.export.slots import Output

FILE = "manifest.json"
KIND, FORMAT_VERSION = "export", 1

Manifest = dict[str, Any]

_RULES = {
    "layout": (
        "obs and action are flat arrays of float32. The parts of a Dict or Tuple lie end to end, "
        "and arrays are in row-major order. A discrete observation is one-hot, and a discrete "
        "action is the number of its choice. A MultiBinary has a 0 or 1 for each bit."
    ),
    "inputs": (
        "Pass readings as the environment gave them in training, with any clipping of its own. "
        "The controller normalises them. An input of scale 0 is ignored."
    ),
    "faults": (
        "An input that is NaN, infinite or beyond float32's range is a fault. It counts as its "
        "mean in training, and the other inputs act as usual. Count the faults at each step, and "
        "stop the robot if they last."
    ),
    "actions": (
        "Every action is finite and within its bounds, whatever the inputs. Sums are taken in "
        "float64, where no input can overflow them."
    ),
}
_DEFAULTS = (
    "A policy file does not hold its task's arguments, so this describes the defaults. If it was "
    "trained with others, such as frame_skip or xml_file, export its run folder."
)


def build(format: str, origin: Origin, controller: Controller, interface: Interface) -> Manifest:
    policy = origin.policy
    inputs = zip(controller.inputs, interface.spaces.input_names, interface.units, strict=True)
    notes = [*interface.notes, *controller.notes()]
    if origin.run is None and interface.control_period:
        notes.insert(0, _DEFAULTS)
    return archive.stamp(KIND, FORMAT_VERSION) | {
        "canter": version("canter"),
        "target": format,
        "task": origin.task.title,
        "arguments": origin.task.kwargs,
        "arguments_from": "run" if origin.run else "defaults",
        "network": asdict(policy.network),
        "control_period": interface.control_period,
        "clock": interface.clock and asdict(interface.clock),
        "notes": notes,
        "guide": list(interface.guide),
        "rules": _RULES,
        "inputs": [
            {"index": index, "name": name, "unit": unit, **asdict(slot)}
            | {"mean": float(policy.mean[index]), "scale": float(policy.scale[index])}
            for index, (slot, name, unit) in enumerate(inputs)
        ],
        "outputs": [
            {"index": index} | _output(slot, interface)
            for index, slot in enumerate(controller.outputs)
        ],
    }


def encode(manifest: Manifest, files: Mapping[str, bytes]) -> bytes:
    """With the checksums of the other files. An infinite argument becomes a string, for JSON."""
    text = json.dumps(manifest | {"files": {name: checksum(data) for name, data in files.items()}})
    return json.dumps(json.loads(text, parse_constant=str), indent=2).encode() + b"\n"


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _output(slot: Output, interface: Interface) -> dict[str, Any]:
    names, drive = interface.spaces.output_names, interface.drives[slot.first]
    return {
        "name": (" ".join(map(str, slot.path)) or "choice") if slot.choices else names[slot.first],
        "path": slot.path,
        "low": slot.low,
        "high": slot.high,
        "whole": slot.whole,
        "choices": names[slot.first : slot.first + slot.choices] or None,
        "drive": drive and asdict(drive),
    }
