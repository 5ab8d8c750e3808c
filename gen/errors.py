"""The failures that the command line reports as one message."""


class GeneratorError(Exception):
    """Stops regeneration before anything is written."""


class SpecError(GeneratorError):
    """The spec file is unreadable or holds a value that is not allowed."""


class ProofError(GeneratorError):
    """A kernel does not compute the spec's expression."""
