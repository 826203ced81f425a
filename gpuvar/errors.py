"""The one exception that users are meant to see."""


class GpuvarError(ValueError):
    """A problem that the user can mend. Its message is one line that names the cause."""


def missing_extra(library: str, extra: str) -> GpuvarError:
    """For work that needs a library which a plain install leaves out."""
    return GpuvarError(
        f"{library} is not installed: add gpuvar's extra `{extra}`, "
        f"as with `pip install '.[{extra}]'` in its folder"
    )
