"""Turn a folder of videos into a control policy."""
