"""Read what earlier format versions stored as if it were today's."""

from typing import Any

from numpy.typing import NDArray

from canter.settings.model import NO_FLOOR


def manifest(fields: dict[str, Any]) -> None:
    if fields["version"] < 2:  # one start of a linear policy, with no warm-up
        settings = fields["settings"]
        plain = {"starts": 1, "heat": 1, "warmup": 0, "final_top": settings["top"]}
        plain["first_length"] = settings["episode_length"]
        settings |= plain | {"hidden": 0, "bias": False, "inputs": 0, "reward_floor": NO_FLOOR}
        fields["algorithm"] |= plain | {"most_starts": 1}
        fields["algorithm"]["episode_length"] = settings["episode_length"]
    fields["settings"].setdefault("end_on_fall", False)  # or a repeat would take today's preset


def checkpoint(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    if header["version"] < 2:
        start = {"number": 0, "age": header["iteration"], "observations": header["observations"]}
        start |= {"benched": False, "heeded": None, "form": None}
        header |= {"starts": [start], "begun": 1, "race": 0}
        arrays |= {name: arrays[name].reshape(1, -1) for name in ("weights", "mean", "m2")}
        for evaluation in filter(
            None, [header["latest"], header["closing"], *header["milestones"]]
        ):
            # A size that is not known makes the next evaluation play the record again.
            evaluation |= {"start": 0, "episodes": 0}
