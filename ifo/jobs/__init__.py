"""The runs of a comparison, each in a process of its own, on this machine or on a Ray cluster."""
