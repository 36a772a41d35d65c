"""Failures that a user can act on. The command line prints them without a traceback."""


class HometownError(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""

    exit_code = 1


class SettingsError(HometownError):
    """A flag, variable or configuration file is wrong."""

    exit_code = 2


class InputError(HometownError):
    """A file or table cannot be used."""

    exit_code = 3


class UnreachableError(HometownError):
    """Kafka, Redis or the schema registry does not answer. Trying again may succeed."""

    exit_code = 4


class StateError(HometownError):
    """What Kafka or Redis holds does not fit this run, and going on would corrupt answers."""

    exit_code = 5


class InputWarning(UserWarning):
    """Some rows of a file or table could not be read, and the rest were used."""
