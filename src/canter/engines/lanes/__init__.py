"""The compiled simulator: one episode in each SIMD lane."""

from canter.engines.lanes.engine import LanesEngine
from canter.engines.lanes.vector_env import LanesVectorEnv, make_vec

__all__ = ["LanesEngine", "LanesVectorEnv", "make_vec"]
