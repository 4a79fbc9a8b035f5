"""Cores that a run does not own: those that a study's members share, or those of a Ray cluster."""

from canter.engines.crews.cluster import Cluster
from canter.engines.crews.crew import Crew, CrewEngine
from canter.engines.crews.machine import Machine
from canter.engines.crews.rack import Rack

__all__ = ["Cluster", "Crew", "CrewEngine", "Machine", "Rack"]
