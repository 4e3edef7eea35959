"""The exceptions: one for each exit status of the program."""

import re
from typing import Any


class Error(Exception):
    """A pass or the system failed, or a graph was misused. The base of the other errors."""

    exit_status = 1
    report: dict[str, Any] | None = None
    """The report of the run that failed, if it got as far as to have one."""


class UsageError(Error):
    """Bad arguments, options, pipeline or data."""

    exit_status = 2


class ModelError(Error):
    """The model is malformed, or holds something that is not supported."""

    exit_status = 3


class CheckError(Error):
    """Verification, a floor or a budget failed."""

    exit_status = 4
    case: str | None = None
    """If a pass was wrong: the smallest graph and input that show it, as a text case for `tflpipe test`."""


class Decline(Exception):
    """Raised by a rewrite that nearly matched. `explain=True` and `--explain` report the reason."""


class PipelineWarning(UserWarning):
    """What the program would print as a warning."""


# Tracebacks then show the names by which they are caught.
for _kind in (Error, UsageError, ModelError, CheckError, Decline, PipelineWarning):
    _kind.__module__ = "tflpipe"


def in_python_words(message: str) -> str:
    """The program's advice to `--set` something, as `run` takes it."""
    message = re.sub(r"[^ ]*\.failure\.case, beside the report,", "This error's `case`", message)
    message = re.sub(r"`tflpipe run --pass (\S+) MODEL`", r"run(['\1'], model)", message)
    message = message.replace("with --pass,", "with a list of passes,")
    message = re.sub(r"(--set \S+) (?=--set )", r"\1, ", message)
    message = re.sub(r"--set '([\w.-]+)=([^']*)'", _as_argument, message)
    message = re.sub(r"--set ([\w.-]+)=(\.\.\.|[^\s,;)]*[^\s,;.)])", _as_argument, message)
    return re.sub(r"--set (?=[\w.-]+[=:])", "", message)


def _as_argument(setting: re.Match[str]) -> str:
    name, value = setting.groups()
    if value in ("true", "false"):
        value = value.title()
    elif not re.fullmatch(r"[-\d.,\[\]]+|[A-Z]+", value):  # Numbers, and what stands in for the user's own value.
        value = repr(value)
    return f"options={{{name!r}: {value}}}" if "." in name else f"{name}={value}"


def error_for(status: int, message: str, report: dict[str, Any] | None = None) -> Error:
    kinds = {kind.exit_status: kind for kind in (UsageError, ModelError, CheckError)}
    error = kinds.get(status, Error)(in_python_words(message))
    error.report = report
    return error
