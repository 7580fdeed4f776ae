"""The errors that users see."""


class FacevoteError(Exception):
    """A failure that the user can act on. Its text is one line: the thing, the cause and the next step."""


class SourceError(FacevoteError):
    """A camera, video or photo cannot be read. Its text never holds a password."""


class ConfigError(FacevoteError):
    """A setting is unknown, out of range or in conflict with another."""
