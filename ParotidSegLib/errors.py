"""The exceptions that callers are expected to handle."""


class ParotidSegError(Exception):
    """A fault that the user can mend. The message names the file or case, the fault and the remedy."""


class UsageError(ParotidSegError):
    """Options that contradict each other, or one that would have no effect."""


class FileInUse(ParotidSegError):
    """A file cannot be replaced or deleted, most often because another program holds it open."""


class CaseExists(ParotidSegError):
    """The atlas holds this CT already, in a case that may be replaced."""


class Unreviewed(ParotidSegError):
    """The contours are ParotidSeg's own, unedited, and nobody has said that a clinician reviewed them."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the call that is reporting."""
