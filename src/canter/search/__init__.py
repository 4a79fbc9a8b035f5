"""Augmented Random Search as pure functions on arrays. Nothing here knows a simulator."""
