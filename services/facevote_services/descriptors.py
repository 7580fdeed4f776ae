"""The limit on open files. Every camera and subscriber takes some, and a shell often allows only 256 or 1,024."""

import resource

_WANTED = 10_240
"""macOS refuses more."""


def allow_descriptors() -> None:
    """For this process, and those that it starts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < _WANTED:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_WANTED, hard), hard))
