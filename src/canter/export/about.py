"""The manifest as people read it, at the top of a generated file."""

import textwrap
from collections.abc import Iterator
from typing import Any

from canter.export.manifest import FILE, Manifest
from canter.export.slots import FLOAT_MAX

_WIDTH = 92
_SERVO = (
    "A position is a target for the joint's own servo, whose torque or force must be kp x (target "
    "- position) - kd x speed, within the effort given. All units are SI."
)

Entry = dict[str, Any]


def about(manifest: Manifest) -> list[str]:
    """Lines of plain text. The names in them are as the task gave them, not yet escaped."""
    lines = []
    for paragraph in _paragraphs(manifest):
        lines += [*textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False), ""]
    lines += _table([_input(entry) for entry in manifest["inputs"]])
    return [*lines, "", *_table([_output(entry) for entry in manifest["outputs"]])]


def _paragraphs(manifest: Manifest) -> Iterator[str]:
    yield f"A controller for {manifest['task']}, exported by Canter {manifest['canter']}."
    if period := manifest["control_period"]:
        yield f"Call it every {period:g} s ({1 / period:g} Hz), holding the action in between."
    if clock := manifest["clock"]:
        yield (
            f"obs[{clock['sin']}] and obs[{clock['cos']}] are the sine and cosine of "
            f"2 pi t / {clock['period']:g}, at t seconds from the start."
        )
    yield from (f"Note: {note}" for note in manifest["notes"])
    yield from manifest["guide"]
    if any(each["drive"] and each["drive"]["mode"] == "position" for each in manifest["outputs"]):
        yield _SERVO
    yield from manifest["rules"].values()
    yield f"{FILE} has the tables below in full."


def _input(entry: Entry) -> list[str]:
    place = _place("observation", entry)
    if entry["choice"] is not None:
        place = f"1 if {place or 'observation'} is {entry['choice']}, else 0"
    unit = "" if entry["unit"] in (None, "1") else entry["unit"]
    ignored = "" if entry["scale"] else "ignored"
    return [f"obs[{entry['index']}]", entry["name"], unit, place, ignored]


def _output(entry: Entry) -> list[str]:
    low, high = (
        "any" if abs(end) == FLOAT_MAX else f"{end:g}" for end in (entry["low"], entry["high"])
    )
    values = "unbounded" if low == high == "any" else f"{low} to {high}"
    if entry["choices"]:
        numbered = enumerate(entry["choices"], int(entry["low"]))
        values = ", ".join(f"{number} = {name}" for number, name in numbered)
    elif entry["whole"]:
        values += ", whole"
    place, drive = _place("action", entry), _drive(entry["drive"])
    if drive and entry["drive"]["joint"] not in (None, entry["name"]):
        drive = f"joint {entry['drive']['joint']}: {drive}"
    return [f"action[{entry['index']}]", entry["name"], place, values, drive]


def _place(whole: str, entry: Entry) -> str:
    """Where the task has this number, unless that is plainly its index."""
    path = list(entry["path"])
    is_plain = path == [] or (path == [entry["index"]] and entry.get("choice") is None)
    return "" if is_plain else f"the task's {whole}" + "".join(f"[{key!r}]" for key in path)


def _drive(drive: Entry | None) -> str:
    if not drive or drive["scale"] is None:
        return ""
    offset = f"{drive['offset']:g} + " if drive["offset"] else ""
    command = f"{drive['mode']} in {drive['unit']}" if drive["mode"] else "the model's ctrl"
    text = f"{command} = {offset}{drive['scale']:g} x action"
    if limits := drive["command_range"]:
        text += f", within {limits[0]:g} to {limits[1]:g}"
    if drive["kp"] is not None:
        text += f"; kp {drive['kp']:g}, kd {drive['kd']:g}"
    if limits := drive["effort_range"]:
        text += f"; effort {limits[0]:g} to {limits[1]:g}"
    return text


def _table(rows: list[list[str]]) -> list[str]:
    # One long name must not widen every row.
    widths = [min(max(map(len, column)), _WIDTH) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width
        ).rstrip()
        for row in rows
    ]
