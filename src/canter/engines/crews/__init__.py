"""Cores that a run does not own: those that a study's members share, or those of a Ray cluster."""

from canter.engines.crews.cluster import Cluster
from canter.engines.crews.crew import Core, Crew, CrewEngine
from canter.engines.crews.machine import Machine

__all__ = ["Cluster", "Core", "Crew", "CrewEngine", "Machine"]
