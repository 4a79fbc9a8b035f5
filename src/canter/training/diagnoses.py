"""Tell the user, once, what is holding the search back and what to change."""

import logging

from canter.runs.checkpoint import Checkpoint
from canter.settings.model import Settings
from canter.tasks.presets import PRESETS
from canter.tasks.stock import TaskSpec
from canter.training.iteration import Outcome

log = logging.getLogger(__name__)

STANDING_MARGIN = 0.1  # of the baseline; an ant gains some 7% in its first two iterations


class Diagnoses:
    def __init__(self) -> None:
        self._told_diverged = False
        self._told_no_signal = False

    def after_iteration(self, iteration: int, outcome: Outcome) -> None:
        if outcome.diverged and not self._told_diverged:
            self._told_diverged = True
            log.warning(
                f"{outcome.diverged} of {outcome.returns.size} episodes diverged in iteration "
                f"{iteration}: a reward or an observation was NaN or infinite, or the physics "
                "was unstable. Such episodes count as the worst. If there are many, check the "
                "environment's reward, or shorten the model's timestep."
            )
        if not outcome.updated and not self._told_no_signal:
            self._told_no_signal = True
            log.warning(
                f"No signal in iteration {iteration}: the returns tie, so the update is skipped. "
                "If the task is not solved and this goes on, raise noise or directions."
            )

    def at_end(self, state: Checkpoint, settings: Settings, episodes: int) -> None:
        """`episodes` is how many make an evaluation."""
        idle, best = state.milestones[0].evaluation, state.best.evaluation
        baselines = {"zero action": idle.mean_return}
        if bonus := _alive_bonus(settings):  # a biped that balances far outlasts zero action
            baselines["the alive bonus alone"] = bonus * best.cost / episodes
        source, baseline = max(baselines.items(), key=lambda item: item[1])
        if best.mean_return <= baseline + STANDING_MARGIN * abs(baseline):
            advice = (
                "try another seed"
                if settings.alive_shift
                else "if the task pays a bonus for staying alive, set alive_shift to that bonus"
            )
            log.warning(
                f"The policy is standing still: its return of {best.mean_return:.1f} is no real "
                f"gain on the {baseline:.1f} of {source}. Train for longer, or {advice}."
            )


def _alive_bonus(settings: Settings) -> float:
    """Known only for a task with a preset, whose shift is Gymnasium's default bonus."""
    preset = PRESETS.get(TaskSpec(settings.task).name)
    return float(settings.env_args.get("healthy_reward", preset.alive_shift)) if preset else 0.0
