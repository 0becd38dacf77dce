"""The errors that a user is meant to read. Each message names the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class LocalAgentsError(Exception):
    """A run could not finish. The command line exits with status 1."""


class BadInputError(LocalAgentsError):
    """A file, flag or setting is wrong. The command line exits with status 2."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Puts the file, or the place in it, before the message of a refusal."""
    try:
        yield
    except BadInputError as error:
        raise type(error)(f"{subject}: {error}") from error
