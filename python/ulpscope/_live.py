"""Serves this process's own callables to the program.

The program starts a Python as it would for any operator, and that one only hands its pipes over. A fork of
this process then serves them, so that a crash or a hang costs nothing. A GPU does not survive a fork, so
where one may be in use a thread serves them.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import inspect
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
import types
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ._glue.channel import Channel
from ._glue.errors import FRAMEWORKS
from ._glue.operators import Found, evaluate
from ._glue.relay import HOST_VARIABLE
from ._glue.session import Session

# How often to look whether a process has ended, and how long a thread gets to.
POLL_SECONDS = 0.02
THREAD_GRACE_SECONDS = 1.0


def innermost(operator: Any) -> Any:
    while isinstance(operator, functools.partial):
        operator = operator.func
    return operator


def home_of(operator: Any) -> str:
    """The name of its module. A method such as `Function.apply` is from where its owner is."""
    inner = innermost(operator)
    return str(getattr(inner.__self__ if inspect.ismethod(inner) else inner, "__module__", None))


def found_as(operator: Any) -> Found:
    inner, home = innermost(operator), sys.modules.get(home_of(operator))
    names = vars(home) if home else getattr(inner, "__globals__", {})
    return operator, {**names, "<operator>": inner}


def may_use_triton(operator: Any) -> bool:
    """Whether the operator is the user's, and some code of theirs has imported Triton."""
    is_compiled = hasattr(innermost(operator), "_torchdynamo_orig_callable")
    if "triton" not in sys.modules or home_of(operator).partition(".")[0] in FRAMEWORKS or is_compiled:
        return False
    modules = [module for name, module in list(sys.modules.items()) if name.split(".")[0] not in FRAMEWORKS]
    namespaces = [vars(module) for module in modules if isinstance(module, types.ModuleType)]
    # The glue's own use of Triton does not count.
    namespaces = [
        names for names in namespaces if not names.get("__name__", "").startswith(f"{__package__}.")
    ]
    kernel = sys.modules["triton"].runtime.jit.KernelInterface
    values = (value for names in [found_as(operator)[1], *namespaces] for value in list(names.values()))
    return any(value is sys.modules["triton"] or issubclass(type(value), kernel) for value in values)


def can_fork() -> bool:
    torch = sys.modules.get("torch")
    has_gpu = torch is not None and (torch._C._cuda_getDeviceCount() if torch.backends.cuda.is_built() else 0)
    has_gpu = has_gpu or (torch is not None and hasattr(torch, "xpu") and torch.xpu.is_available())
    return not has_gpu and not {"jax", "cupy", "numba.cuda"} & set(sys.modules)


class Fork:
    def __init__(self, serve: Callable[[Channel], None], pipes: list[int], relay: socket.socket) -> None:
        with warnings.catch_warnings():
            # Python warns of forks beside threads, as under xdist. The fork uses nothing of theirs.
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        if self.pid:
            for pipe in pipes:
                os.close(pipe)
            return
        status = 1
        try:
            os.setpgid(0, 0)
            self.detach(pipes[1], relay)
            serve(Channel(os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")))
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    @staticmethod
    def detach(output: int, relay: socket.socket) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="replace")
        if faults := sys.modules.get("faulthandler"):
            faults.disable()
        if torch := sys.modules.get("torch"):
            # Its pool's threads were left behind.
            torch.set_num_threads(1)

        def end_with_relay() -> None:
            with contextlib.suppress(OSError):
                relay.recv(1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=end_with_relay, daemon=True).start()

    def status(self) -> int | None:
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return ended and (ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)


class Thread:
    def __init__(self, serve: Callable[[Channel], None], pipes: list[int], _relay: socket.socket) -> None:
        def run() -> None:
            # Either means that the program no longer waits for an answer.
            with contextlib.suppress(BrokenPipeError, SystemExit):  # noqa: SIM117
                with os.fdopen(pipes[0], "rb") as incoming, os.fdopen(pipes[1], "wb") as outgoing:
                    serve(Channel(incoming, outgoing))

        self.thread = threading.Thread(target=run, daemon=True)
        self.thread.start()

    def status(self) -> int | None:
        return None if self.thread.is_alive() else 1

    def stop(self) -> None:
        self.thread.join(POLL_SECONDS)
        if self.thread.is_alive():
            ident = ctypes.c_ulong(self.thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
            self.thread.join(THREAD_GRACE_SECONDS)


def run(command: list[str], operators: Mapping[str, Any], folder: str, **options: Any) -> int:
    """Runs the program to its end, and serves it `operators` by name. `folder` is private, and temporary."""
    workers: dict[socket.socket, Fork | Thread] = {}
    with contextlib.ExitStack() as undo, socket.socket(socket.AF_UNIX) as listener:

        def serve(channel: Channel) -> None:
            def find(name: str) -> Found:
                if name not in operators:
                    return evaluate(name)
                if may_use_triton(operators[name]):
                    session.meet_triton()
                return found_as(operators[name])

            session = Session(channel, find, undo)
            session.serve()

        # A socket's path must be short, and this one is, wherever the folder lies.
        descriptor = os.open(folder, os.O_RDONLY)
        undo.callback(os.close, descriptor)
        listener.bind(f"/proc/self/fd/{descriptor}/host")
        listener.listen()
        options["env"][HOST_VARIABLE] = folder
        process = subprocess.Popen(command, **options)
        try:
            while process.poll() is None:
                ready = select.select([listener, *workers], [], [], POLL_SECONDS)[0]
                for relay, worker in list(workers.items()):
                    if relay in ready or (status := worker.status()) is not None:
                        with relay, contextlib.suppress(OSError):
                            relay.sendall(b"" if relay in ready else str(status).encode())
                            relay.shutdown(socket.SHUT_RDWR)
                        workers.pop(relay).stop()
                if listener in ready:
                    relay = listener.accept()[0]
                    if len(pipes := socket.recv_fds(relay, 1, 2)[1]) == 2:
                        workers[relay] = (Fork if can_fork() else Thread)(serve, pipes, relay)
            return process.returncode
        finally:
            process.kill()
            process.wait()
            for relay, worker in workers.items():
                worker.stop()
                relay.close()
