"""The CronJob's script, run as it is written."""

import os
import subprocess
import sys
from pathlib import Path

import hometown
from tests.deploy.files import DEPLOY, read_yaml
from tests.support.deployment import send_posts


def test_a_refit_from_the_topic_takes_the_old_models_place(world, archive, settings, tmp_path):
    job = read_yaml(DEPLOY / "kubernetes/refit.yaml")["spec"]["jobTemplate"]["spec"]
    (container,) = job["template"]["spec"]["containers"]
    posts = archive.with_columns(latitude=None, longitude=None, profile_location=None)
    posts = posts.cast(archive.schema)
    old = hometown.fit(labels=world.labels, posts=posts[:1000])
    for name in ("refit-1", "refit-2", "refit-3", "mine"):
        hometown.save_model(old, tmp_path / "models" / name)
    (current := tmp_path / "models/current").symlink_to("refit-3")
    send_posts(settings, posts[:10_000])

    variables = {f"HOMETOWN_{k.upper()}": getattr(settings, k) for k in ("kafka", "redis", "topic")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = container["command"] + container["args"]
    subprocess.run(script, cwd=current.parent, env=os.environ | variables, check=True)
    assert hometown.load_model(current).expected.accuracy > old.expected.accuracy
    kept = {path.name for path in current.parent.iterdir()}
    assert kept == {"current", "mine", "refit-2", "refit-3", current.resolve().name}
