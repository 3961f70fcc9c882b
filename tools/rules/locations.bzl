"""Tells a program where its data files are."""

def locations(labels):
    """A value for `env` that tools/runfiles.py turns back into the files of `labels`."""
    return " ".join(["$(rlocationpaths {})".format(label) for label in labels])
