"""The error that ends an example with one line in place of a traceback."""


class RunError(Exception):
    """The run cannot go on. The message names the flag or file at fault, and the fix."""
