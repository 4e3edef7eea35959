"""The parameters of a function as the options of a pass, which the engine then checks as it does any other's."""

import inspect
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ._message import Message


def options_of(function: Callable[..., object]) -> list[Message]:
    _, *parameters = inspect.signature(function).parameters.values()
    return [_option(parameter, inspect.unwrap(function).__globals__) for parameter in parameters]


def arguments_for(options: list[Message], values: dict[str, Any]) -> dict[str, Any]:
    def argument(option: Message, value: Any) -> Any:
        if option["scalar"] != "Path" or value is None:
            return value
        return [Path(item) for item in value] if option["is_list"] else Path(value)

    return {option["name"]: argument(option, values[option["name"]]) for option in options}


def _option(parameter: inspect.Parameter, namespace: dict[str, Any]) -> Message:
    required = parameter.default is parameter.empty
    default = None if required else parameter.default
    kind = type(default) if parameter.annotation is parameter.empty else parameter.annotation
    if isinstance(kind, str):
        kind = eval(kind, namespace)  # As typing.get_type_hints would, but for this parameter alone.
    kind, help_text = get_args(kind)[:2] if get_origin(kind) is Annotated else (kind, "")
    if get_origin(kind) in (Union, types.UnionType) and get_args(kind)[1:] == (type(None),):
        kind = get_args(kind)[0]
    is_list = get_origin(kind) in (list, Sequence)
    if is_list:
        (kind,) = get_args(kind)
    words = get_args(kind) if get_origin(kind) is Literal else ()
    if words and all(isinstance(word, str) for word in words):
        kind = str
    is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    if kind not in (bool, int, float, str, Path) or not is_named:
        raise TypeError(
            f"the parameter {parameter.name} is an option of the pass, so it needs a default or a type among bool, "
            "int, float, str, Path, a Literal of words, or a list of these"
        )
    if kind is Path and default is not None:
        default = [str(item) for item in default] if is_list else str(default)
    form = {"scalar": kind.__name__, "is_list": is_list, "words": words}
    return {"name": parameter.name, "help": str(help_text), "required": required, "default": default, **form}
