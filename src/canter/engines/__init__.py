"""Engines play whole episodes: a batch of policies in, returns and moments out."""
