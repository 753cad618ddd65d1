"""The errors that a user can mend."""

import difflib
from collections.abc import Iterable


class PhraseloomError(Exception):
    """Something a user can mend. The command line prints the message, without a traceback."""


class InputError(PhraseloomError):
    """A file or a text that can't be used as it is."""


class PipelineError(PhraseloomError):
    """A pipeline, plugin or option that can't work."""


class ModelError(PhraseloomError):
    """A model folder that can't be read or written."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `name`."""
    closest = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0)
    return f"The closest is '{closest[0]}'." if closest else "There are none."
