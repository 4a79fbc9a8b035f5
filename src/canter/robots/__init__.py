"""From a robot's model to a task file, and what to know before training it. Nothing here prints."""

from canter.robots.check import Check, check_task
from canter.robots.files import edit_task, new_task
from canter.tasks.taskfile.bundle import read_task

__all__ = ["Check", "check_task", "edit_task", "new_task", "read_task"]
