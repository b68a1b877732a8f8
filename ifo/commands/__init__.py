"""The Python API, one module a verb. ifo/options.py lists the keywords of each."""
