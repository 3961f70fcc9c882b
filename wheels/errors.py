"""The exception for a release that must not go ahead."""


class ReleaseError(Exception):
    """A check or a step failed. The message is meant for the release engineer."""
