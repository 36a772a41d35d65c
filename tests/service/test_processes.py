"""What is said, and what is left running, when a process is killed."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hometown.demo.servers import PrivateRedis
from hometown.demo.service import Service
from tests.support.cluster import client_of
from tests.support.deployment import wait_for


def children_of(pid):
    listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "ppid=,pid=,args="], text=True)
    rows = (line.split(None, 2) for line in listed.splitlines())
    return {int(child): command for parent, child, command in rows if int(parent) == pid}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


def test_a_killed_role_is_named_in_the_log(model_path, settings, tmp_path):
    with Service(model_path, settings, tmp_path, "elim") as service:
        service.wait_until_ready()
        assert service.metric("hometown_heartbeat_timestamp_seconds", stage="windows") > 0
        (role,) = (pid for pid, how in children_of(service.process.pid).items() if "spawn" in how)
        os.kill(role, signal.SIGKILL)
        assert service.process.wait(60) == 1
    errors = [line for line in service.log.read_text().splitlines() if '"error"' in line]
    said = json.loads(errors[-1])["message"]
    assert "The elim role was killed by signal 9" in said and "out of memory" in said


def test_a_killed_demo_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "hometown", "demo", "--keep"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            said = ""
            while "Still running" not in said:
                said += (line := demo.stdout.readline())
                assert line, said
            redis_port = said.split("redis-cli -p ")[1].split()[0]
            service_port = said.split("http://127.0.0.1:")[1].split("/")[0]
            assert is_listening(redis_port) and is_listening(service_port)
        finally:
            demo.kill()
    wait_for(lambda: not is_listening(redis_port) and not is_listening(service_port), 30)
    wait_for(lambda: not list(Path(tmp_path).glob("hometown-*")), 30)


def test_a_server_outlives_the_thread_that_started_it(tmp_path):
    redis = PrivateRedis(tmp_path)
    with ThreadPoolExecutor() as pool:
        pool.submit(redis.start).result()
    try:
        assert client_of(redis).ping()
    finally:
        redis.kill()
