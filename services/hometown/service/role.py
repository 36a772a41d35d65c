"""One role's stages, each in a thread, and handing them a new model when its folder changes."""

import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from hometown.adapters.redis_client import Redis
from hometown.adapters.redis_state import ServiceState
from hometown.errors import InputError
from hometown.model.folder import load_model
from hometown.model.model import Model
from hometown.model.starter import starter_model
from hometown.runtime import metrics
from hometown.runtime.stage import log
from hometown.service.startup import prepare_stages
from hometown.settings import Settings

_LOOK_EVERY_S = 0.1
_LOOKS_AT_A_MODEL = 10


def run_stages(
    names: list[str], model_path: Path | None, settings: Settings, stopping: threading.Event
) -> None:
    """For a new model the stages finish their work in hand and begin again, as at a restart."""
    if model_path is None:
        with closing(Redis(settings.redis)) as redis:
            ServiceState(redis).check_starter_will_do()
    folder = ModelFolder(model_path)
    while not stopping.is_set():
        model, leaving = folder.model, threading.Event()
        stages = prepare_stages(names, model, settings, leaving)
        with ThreadPoolExecutor() as pool:
            running, looks = [pool.submit(stage.run) for stage in stages], 0
            try:
                while not (stopping.is_set() or wait(running, _LOOK_EVERY_S, FIRST_EXCEPTION).done):
                    looks += 1
                    if looks % _LOOKS_AT_A_MODEL == 0 and folder.has_new_model():
                        break
            finally:
                leaving.set()
        for stage in running:
            stage.result()
        metrics.MODEL.labels(model.version).set(0)


class ModelFolder:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._tried = self._last_seen = self._listing()
        self.model: Model = load_model(path) if path else starter_model()

    def has_new_model(self) -> bool:
        """Whether the folder has stopped changing, and holds another model that can take over."""
        listing, last_seen = self._listing(), self._last_seen
        self._last_seen = listing
        if not self._path or listing != last_seen or listing == self._tried:
            return False
        self._tried = listing
        try:
            model = load_model(self._path)
            old, new = self.model.parameters.timing, model.parameters.timing
            if any(
                getattr(old, n) != getattr(new, n) for n in ("window_s", "period_s", "epoch_days")
            ):
                raise InputError("the new model has another window, period or epoch length")
        except InputError as error:
            log.error("Model %s stays in use: %s.", self.model.version, error)
            return False
        if model.version == self.model.version:
            return False
        log.info("Model %s takes over from %s.", model.version, self.model.version)
        self.model = model
        return True

    def _listing(self) -> object:
        if not self._path:
            return None
        try:
            files = {file: file.stat() for file in self._path.resolve().iterdir()}
        except OSError:
            return None
        return {file: (stat.st_ino, stat.st_size, stat.st_ctime_ns) for file, stat in files.items()}
