"""Tell the user, once, what is holding the search back and what to change."""

import logging

from canter.runs.checkpoint import Checkpoint
from canter.training.iteration import Outcome

log = logging.getLogger(__name__)

STANDING_MARGIN = 0.05  # of the return of zero action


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

    def at_end(self, state: Checkpoint, alive_shift: float | None) -> None:
        idle = state.milestones[0].evaluation.mean_return
        best = state.best.evaluation.mean_return
        if best <= idle + STANDING_MARGIN * abs(idle):
            advice = (
                "try another seed"
                if alive_shift
                else "if the task pays a bonus for staying alive, set alive_shift to that bonus"
            )
            log.warning(
                f"The policy is standing still: its return of {best:.1f} is no real gain on the "
                f"{idle:.1f} of zero action. Train for longer, or {advice}."
            )
