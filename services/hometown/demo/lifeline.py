"""Cleaning up after this process, even when it is killed with no chance to do so itself."""

import subprocess
from threading import Thread


class Lifeline:
    """A shell that runs a command if this process ends before calling `release`.

    It waits on a pipe, which the kernel closes however a process ends. Linux's parent-death
    signal would not do: it fires when the thread that started the child ends.
    """

    def __init__(self, *command: str) -> None:
        waiting = ["sh", "-c", 'read line || "$@"', "sh", *command]
        self._shell = subprocess.Popen(
            waiting,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def release(self) -> None:
        if self._shell.poll() is None:
            self._shell.communicate(b"\n")


def tether(leader: subprocess.Popen[bytes]) -> None:
    """End a child that leads a process group, and its group, when this process ends."""
    lifeline = Lifeline("kill", "-s", "KILL", "--", f"-{leader.pid}")

    def release_at_its_end() -> None:
        leader.wait()
        lifeline.release()  # Its id may now be given to another process.

    Thread(target=release_at_its_end, daemon=True).start()
