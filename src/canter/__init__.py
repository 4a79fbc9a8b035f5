"""Teach simulated robots to walk in seconds, with Augmented Random Search."""
