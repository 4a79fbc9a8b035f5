"""The DeepMind Control Suite: its names, its stock environments and their compiled forms."""
