"""Any Gymnasium environment, played in worker processes."""

from canter.engines.gymnasium.engine import GymnasiumEngine

__all__ = ["GymnasiumEngine"]
