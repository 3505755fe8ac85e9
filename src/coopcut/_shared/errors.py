"""The two exceptions that front ends show without a traceback."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and says what to do."""


class Cancelled(Exception):
    """The work was stopped through its `Monitor`."""
