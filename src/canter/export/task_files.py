"""Read the interface of a task file, which says outright what other tasks are probed for."""

from dataclasses import replace

from canter.export import simulated
from canter.export.interface import Clock, Drive, Interface
from canter.tasks.labels import labelled_spaces
from canter.tasks.stock import Env, TaskSpec
from canter.tasks.taskfile import interface
from canter.tasks.taskfile.rig import Rig


def interface_of(task: TaskSpec, env: Env) -> Interface:
    rig: Rig = env.get_wrapper_attr("task").rig
    wiring = interface.interface_of(rig)
    hands = [index for index, each in enumerate(wiring.inputs) if each.sense == "clock"]
    notes = [f"Directions and velocities are in the axes of the body {wiring.base}."]
    if any(each.sense == "last_action" for each in wiring.inputs):
        notes.append("The last actions are this controller's own previous outputs, zero at first.")
    return Interface(
        labelled_spaces(task, env),
        tuple(each.unit for each in wiring.inputs),
        tuple(_drive(rig, index, output) for index, output in enumerate(wiring.outputs)),
        wiring.control_period,
        Clock(wiring.clock_period, *hands) if wiring.clock_period else None,
        tuple(notes),
    )


def _drive(rig: Rig, index: int, output: interface.Output) -> Drive | None:
    """The action becomes a control, and then the model's actuator has its say."""
    if rig.model.nactuator != rig.model.nu:
        return None
    drive = simulated.drive_of(rig.model, index)
    if drive.offset is None or drive.scale is None:
        return replace(drive, unit="ctrl", offset=output.offset, scale=output.scale)
    ends = [drive.offset + drive.scale * end for end in drive.control_range or ()]
    return replace(
        drive,
        offset=drive.offset + drive.scale * output.offset,
        scale=drive.scale * output.scale,
        command_range=(min(ends), max(ends)) if ends else None,
    )
