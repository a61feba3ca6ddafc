"""Hands the program's requests over to a Python that is already running, and ends as its worker ends."""

from __future__ import annotations

import os
import signal
import socket

# Names the folder where that Python listens.
HOST_VARIABLE = "ULPSCOPE_HOST"


def relay(folder: str) -> None:
    os.chdir(folder)
    with socket.socket(socket.AF_UNIX) as host:
        host.connect("host")
        socket.send_fds(host, [b"."], [0, 1])
        status = int(host.recv(16) or 1)
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
