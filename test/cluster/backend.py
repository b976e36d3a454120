"""Measures and limits the server process behind a connection."""

import os
import re
from pathlib import Path

from harness import AS_SERVER, Connection, run

MIB = 1024 * 1024


def _proc(conn: Connection, name: str) -> str:
    return Path(f"/proc/{conn.info.backend_pid}/{name}").read_text()


def cpu_seconds(conn: Connection) -> float:
    """Unlike the wall clock, this does not depend on what else the machine is doing."""
    return int(_proc(conn, "schedstat").split()[0]) / 1e9


def cap_memory(conn: Connection, more_bytes: int) -> None:
    """Make allocations fail once the process has grown by so much."""
    # AddressSanitizer holds on to freed memory, and aborts when it gets no more.
    if "WFRESUME_SERVER_PRELOAD" not in os.environ:
        [kilobytes] = re.findall(r"VmData:\s*(\d+)", _proc(conn, "status"))
        limit = int(kilobytes) * 1024 + more_bytes
        run(AS_SERVER, "prlimit", f"--pid={conn.info.backend_pid}", f"--data={limit}")
