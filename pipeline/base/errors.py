"""Failures that are shown as one message, each with its exit code."""

import contextlib
import signal
import traceback
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import dropwhile
from pathlib import Path


class MakairaError(Exception):
    """A failure while running."""

    exit_code = 1


class SteeringError(MakairaError):
    """The steering or the command line is wrong, so a retry cannot help."""

    exit_code = 2


class InputError(MakairaError):
    """An input file is damaged, or holds what cannot be processed."""


class EventError(InputError):
    """One event is bad. `position` is its place in the batch; the framework adds its name."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = int(position)


class ProcessorError(MakairaError):
    """A processor raised an exception of its own; the message holds its traceback."""


class WorkerLost(MakairaError):
    """A worker process ended in the middle of its task."""


class Interrupted(SystemExit):
    """A signal ends the job. `code` is 128 plus its number."""

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(int(self.code or 0) - 128).name}"


class SkipEvent(Exception):
    """Raise it in `process_event` to keep the event from all later processors. Its text is the reason."""


class StopRun(Exception):
    """Raise it in `process_event` to end the job cleanly. No later processor sees this event."""


class Problems(list[MakairaError]):
    """Errors that are gathered, so that one pass can report them all."""

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except MakairaError as error:
            self.append(error)

    def joined(self) -> MakairaError:
        """One error that tells them all."""
        lines = list(dict.fromkeys(map(str, self)))
        kind = SteeringError if any(isinstance(error, SteeringError) for error in self) else InputError
        return self[0] if len(lines) == 1 else kind("\n  ".join([f"{len(lines)} problems", *lines]))


def own_traceback(error: BaseException) -> str:
    """An exception as Python prints it, without the frames of the framework that lead up to the user's code."""
    shown, framework = traceback.TracebackException.from_exception(error), f"{Path(__file__).parents[1]}/"
    own = dropwhile(lambda frame: frame.filename.startswith((framework, "<frozen", contextlib.__file__)), shown.stack)
    shown.stack = traceback.StackSummary.from_list(list(own))
    return "".join(shown.format()).rstrip()


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"known: {', '.join(sorted(by_lower_case.values())) or 'none'}"
