"""The one exception that users are meant to see."""


class GpuvarError(ValueError):
    """A problem that the user can mend. Its message is one line that names the cause."""
