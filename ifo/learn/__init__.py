"""The one on-policy loop and its parts."""
