"""`run`: one process a role, and one endpoint for them all. They start and stop together."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.connection import wait as wait_for_exit
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from hometown.errors import HometownError
from hometown.service.logs import log_as_json
from hometown.settings import Settings

STAGES_BY_ROLE = {
    "bucketer": ["bucketer"],
    "elim": ["windows", "incidents"],
    "olim": ["periods", "shards"],
}
_STOP_PATIENCE_S = 25
_ROLE_ENVIRONMENT = {
    # The roles are the parallelism; thread pools within them only contend.
    "POLARS_MAX_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Otherwise glibc hands each batch's arrays back to the kernel, and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_ARENA_MAX": "2",
}
_USUAL_CAUSES: dict[int, str] = {
    signal.SIGKILL: ", which usually means that it ran out of memory",
    signal.SIGBUS: ", as when a file that it has mapped is overwritten",
}

log = logging.getLogger("hometown")


def run(roles: list[str], model_path: Path | None, settings: Settings) -> int:
    """Run until SIGTERM, SIGINT or a role's failure, and return the exit code."""
    log_as_json(settings)
    multiprocessing.current_process().name = "supervisor"
    stopping = _stop_on_signals()
    os.environ.update(_ROLE_ENVIRONMENT | dict(os.environ))

    with TemporaryDirectory(prefix="hometown-metrics-") as folder:
        from hometown.service.endpoint import serving

        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        stages = [stage for role in roles for stage in _stages_of(role, settings)]
        with serving(settings, folder, stages):
            spawn = multiprocessing.get_context("spawn").Process
            processes: list[BaseProcess] = [
                spawn(target=_run_role, name=r, args=(r, model_path, settings)) for r in roles
            ]
            for process in processes:
                process.start()
            log.info("Started %s; metrics at http://%s/metrics", ", ".join(roles), settings.metrics)
            ended: list[BaseProcess] = []
            while not stopping.is_set() and not ended:
                closed = wait_for_exit([process.sentinel for process in processes], 0.1)
                ended = [process for process in processes if process.sentinel in closed]
            for process in ended:
                _report_end(process, was_asked=stopping.is_set())
            for process in processes:
                process.terminate()
            for process in processes:
                process.join(_STOP_PATIENCE_S)
                if process.is_alive():
                    log.error("The %s role did not stop in time, and is killed.", process.name)
                    process.kill()
    codes = [process.exitcode or 0 for process in ended + processes]
    # A role that is told to stop before it can listen for that has nothing to finish.
    failure = next((code for code in codes if code not in (0, -signal.SIGTERM)), 0)
    return failure if failure >= 0 else HometownError.exit_code


def _stages_of(role: str, settings: Settings) -> list[str]:
    return STAGES_BY_ROLE[role] + settings.feeds * (role == "olim")


def _report_end(role: BaseProcess, *, was_asked: bool) -> None:
    role.join(_STOP_PATIENCE_S)
    code = role.exitcode or 0
    if was_asked and code in (0, -signal.SIGTERM):
        return
    if code < 0:
        cause = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        cause += _USUAL_CAUSES.get(-code, "")
    else:
        cause = f"ended with exit code {code}"
    log.error("The %s role %s. The service stops; it is safe to start it again.", role.name, cause)


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _run_role(role: str, model_path: Path | None, settings: Settings) -> None:
    stopping = _stop_on_signals()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_as_json(settings)
    from hometown.service.role import run_stages

    try:
        run_stages(_stages_of(role, settings), model_path, settings, stopping)
    except HometownError as error:
        log.error("%s", error)
        sys.exit(error.exit_code)
    except Exception:
        log.exception("The role failed.")
        sys.exit(HometownError.exit_code)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(HometownError.exit_code)
