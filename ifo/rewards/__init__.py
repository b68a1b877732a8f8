"""Reward sources: each scores a rollout, and may learn from it."""
