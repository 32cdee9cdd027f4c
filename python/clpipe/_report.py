"""Diagnostics, and the errors that carry them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Sequence
from unittest import SkipTest

from . import _native


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int
    length: int


@dataclass(frozen=True)
class Remark:
    kind: str
    message: str
    location: Location | None


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    code: str
    message: str
    location: Location | None
    remarks: tuple[Remark, ...]


def _location(fields: dict[str, Any]) -> Location | None:
    return Location(**fields["location"]) if fields["location"] else None


def _diagnostic(fields: dict[str, Any]) -> Diagnostic:
    remarks = tuple(Remark(each["kind"], each["message"], _location(each)) for each in fields["remarks"])
    return Diagnostic(fields["severity"], fields["code"], fields["message"], _location(fields), remarks)


class Report:
    """What a call that succeeded has found. `str()` gives it as the command line shows it."""

    def __init__(self, reply: _native.Reply) -> None:
        self._reply = reply

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The warnings."""
        return [_diagnostic(each) for each in json.loads(self._reply.findings())["diagnostics"]]

    @cached_property
    def not_checked(self) -> list[str]:
        return list(json.loads(self._reply.findings())["not_checked"])

    @property
    def output(self) -> str:
        """The text of the `print` steps."""
        return self._reply.output()

    def __str__(self) -> str:
        return self._reply.text()


class Error(Exception):
    """Its text is what the command line would show."""

    # So that a traceback says `clpipe.Invalid`.
    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "clpipe"

    def __init__(self, text: str, diagnostics: Sequence[Diagnostic] = (), not_checked: Sequence[str] = (),
                 output: str = "") -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)
        self.not_checked = list(not_checked)
        self.output = output


class WrongResult(Error):
    """An `expect` or an `assert` has failed."""


class Invalid(Error):
    """The pipeline, its kernels or the arguments have a mistake."""


class Broken(Error):
    """The driver or the machine has failed."""


class NoDevice(Error):
    """There is no such OpenCL device."""


class Skipped(Error, SkipTest):
    """The device does not meet a `require`. pytest and unittest skip the test."""


_BY_STATUS = {1: WrongResult, 2: Invalid, 3: Broken, 4: NoDevice, 77: Skipped}


def checked(reply: _native.Reply) -> _native.Reply:
    __tracebackhide__ = True
    if reply.status == 0:
        return reply
    report = Report(reply)
    raise _BY_STATUS[reply.status](str(report), report.diagnostics, report.not_checked, report.output)
