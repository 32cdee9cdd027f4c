"""Daemons of PoCL-Remote with one core each, for the benchmark and the tests.

`pocld` has no authentication and listens on every address, so they run in a network namespace that has only loopback.
POCL_REMOTE_ENV names the environment that docs/remote.md creates.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

FIRST_PORT = 47000
PORTS_EACH = 3


@dataclass(frozen=True)
class Daemons:
    """A command that starts with `client` has the daemons as its devices 0, 1 and so on."""

    client: list[str]
    processes: list[subprocess.Popen[bytes]]


def missing() -> str | None:
    """Why they cannot be started here."""
    if not (Path(os.environ.get("POCL_REMOTE_ENV", "/nowhere")) / "bin" / "pocld").exists():
        return "POCL_REMOTE_ENV names no environment with PoCL-Remote"
    if not all(map(shutil.which, ["unshare", "nsenter", "taskset", "ip", "ss"])):
        return "iproute2 or util-linux is not installed"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True, check=False).returncode != 0:
        return "this user may not make a network namespace"
    return None


def await_ports(inside: list[str], count: int) -> None:
    for _ in range(600):
        if subprocess.check_output([*inside, "ss", "-Hltn"]).count(b"\n") >= count:
            return
        time.sleep(0.05)
    raise TimeoutError("the daemons do not listen")


@contextmanager
def start(count: int, quick_acks: bool = True, pinned: bool = True) -> Iterator[Daemons]:
    """A daemon has a second thread that spins while a kernel runs, so only a `pinned` one keeps to one core."""
    home = Path(os.environ["POCL_REMOTE_ENV"])
    # The namespace lives as long as this shell waits for its input.
    script = "ip link set lo up && echo up && read line"
    with subprocess.Popen(["unshare", "--net", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if holder.stdout is None or holder.stdout.readline() != b"up\n":
            raise OSError("cannot make a network namespace")
        inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        if quick_acks:
            route = "ip route change local 127.0.0.1 dev lo table local quickack 1"
            subprocess.run([*inside, *route.split()], check=True)
        ports = [FIRST_PORT + 10 * i for i in range(count)]
        server = [*inside, "env", "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd", "POCL_DEVICES=pthread",
                  "POCL_MAX_PTHREAD_COUNT=1", str(home / "bin" / "pocld"), "-a", "127.0.0.1", "-p"]
        cores = sorted(os.sched_getaffinity(0))
        pins = [["taskset", "-c", str(cores[i % len(cores)])] if pinned else [] for i in range(count)]
        processes = [subprocess.Popen([*pin, *server, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                     for pin, port in zip(pins, ports)]
        try:
            await_ports(inside, PORTS_EACH * count)
            yield Daemons([*inside, "env", f"OCL_ICD_VENDORS={home}/etc/OpenCL/vendors/pocl.icd",
                           "POCL_DEVICES=" + " ".join(["remote"] * count),
                           *(f"POCL_REMOTE{i}_PARAMETERS=127.0.0.1:{port}/0" for i, port in enumerate(ports))],
                          processes)
        finally:
            for process in processes:
                process.kill()
                process.wait()
