"""Loading and running, and arrays on their way in and out."""

from __future__ import annotations

import atexit
import os
import threading
from concurrent.futures import Future
from typing import Any, Iterator, Mapping, Union

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._report import Report, checked

FilePath = Union[str, "os.PathLike[str]"]
Argument = Union[bool, int, float, FilePath, np.generic, NDArray[Any], _native.OnDevice]
_SECONDS_AT_EXIT = 3


def _plain(value: Any) -> Any:
    """As the native half takes it: text as bytes, and an array contiguous and in the machine's byte order."""
    if type(value) is np.ndarray and value.ndim and value.flags.c_contiguous and value.dtype.isnative:
        return value
    if isinstance(value, (int, float, _native.OnDevice)):
        return value
    if isinstance(value, (str, os.PathLike)):
        return os.fsencode(value)
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise TypeError("a device has no masks; pass array.filled(...)")
    array = np.asarray(value)
    if array.ndim == 0 and array.dtype.kind in "biuf":
        return array.item()
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def _arguments(values: Mapping[str, Argument]) -> _native.Arguments:
    return _native.Arguments({name: _plain(value) for name, value in values.items()})


def _run_on_a_thread(runner: _native.Runner, given: _native.Arguments) -> _native.Reply:
    """Python sees Ctrl-C only outside native code, and nothing can end a wait inside a driver."""
    reply: Future[_native.Reply] = Future()

    def run() -> None:
        try:
            reply.set_result(runner.run(given))
        except Exception as problem:
            reply.set_exception(problem)

    thread = threading.Thread(target=run, name="clpipe", daemon=True)
    try:
        thread.start()
        return reply.result()
    except BaseException:
        given.stop()
        # A thread that comes back from native code while Python shuts down aborts the process.
        if thread.is_alive():
            atexit.register(thread.join, _SECONDS_AT_EXIT)
        raise


class Result(Report, Mapping[str, NDArray[Any]]):
    """The buffers and images as a run has left them, by name. Each is read back when it is first asked for."""

    def __init__(self, runner: _native.Runner, reply: _native.Reply) -> None:
        self._reply = reply
        self._runner = runner
        self._arrays: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        __tracebackhide__ = True
        if name not in self._arrays:
            if not isinstance(name, str):
                raise KeyError(name)
            shape, dtype, has_three_lanes = self._reply.layout(name)
            array = np.empty(shape, dtype)
            checked(self._runner.read(self._reply, name, array))
            self._arrays[name] = array[..., :3] if has_three_lanes else array
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._reply.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._reply.names())

    def __len__(self) -> int:
        return len(self._reply.names())

    def __repr__(self) -> str:
        return f"<clpipe.Result with {', '.join(self)}>"

    def __str__(self) -> str:
        return f"{self!r}\n{self._reply.text()}".rstrip()

    # A mapping would read and compare all the arrays.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def on_device(self, name: str) -> _native.OnDevice:
        """The data where it is, to be the argument of a run of any pipeline on that device."""
        return self._reply.on_device(name)


class Pipeline:
    """What `load` gives. It keeps its device, its programs and its checks from run to run."""

    def __init__(self, runner: _native.Runner) -> None:
        self._runner = runner

    def run(self, /, **values: Argument) -> Result:
        """Each keyword names a param, a buffer or an image. The arrays are left as they are."""
        __tracebackhide__ = True
        given = _arguments(values)
        reply = self._runner.run_if_short(given) or _run_on_a_thread(self._runner, given)
        return Result(self._runner, checked(reply))

    def validate(self, /, *profiles: FilePath, **values: Argument) -> Report:
        """Checks what `run` would do: against profiles such as "all", or with none, against the device."""
        __tracebackhide__ = True
        return Report(checked(self._runner.validate(_arguments(values), [os.fsencode(each) for each in profiles])))


def _load(file: FilePath, text: str | None, device: str | int | None, out: FilePath, poison: bool) -> Pipeline:
    __tracebackhide__ = True
    runner, reply = _native.load(os.fsencode(file), text, "" if device is None else str(device), os.fsencode(out),
                                 poison)
    checked(reply)
    return Pipeline(runner)


def load(file: FilePath, *, device: str | int | None = None, out: FilePath = ".", poison: bool = False) -> Pipeline:
    """`device` is as for `--device`, and `save` steps write under `out`.

    With `poison`, memory that has no `init` is filled with a pattern before each run, so that a missing write shows.
    """
    __tracebackhide__ = True
    return _load(file, None, device, out, poison)


def loads(text: str, *, device: str | int | None = None, out: FilePath = ".", poison: bool = False) -> Pipeline:
    """Like `load`, for a pipeline as text. Its paths start at the working directory."""
    __tracebackhide__ = True
    return _load("", text, device, out, poison)
