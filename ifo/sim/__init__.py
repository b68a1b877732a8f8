"""Robots, their simulation in worker processes, and cameras. Nothing here imports torch."""
