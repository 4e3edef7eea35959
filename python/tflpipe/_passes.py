"""Passes that are Python functions."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, Literal, NoReturn, get_args

from ._graph import Link, Op
from ._message import Message
from ._model import Contents, Model
from ._options import arguments_for, options_of

Fidelity = Literal["exact", "close", "lossy", "reshapes-interface"]
"""What a pass promises of the values, from the most to the least. It decides how the pass is verified."""


class PassContext:
    """A running pass's view of the pipeline. Like its model's handles, it is stale once the pass has returned."""

    def __init__(self, link: Link, stem: str) -> None:
        self._link = link
        self.stem = stem
        """The name of the products without their suffixes."""

    @property
    def model(self) -> Model:
        """To be edited in place."""
        return Model(self._link)

    def warn(self, message: str) -> None:
        """Logged, and listed in the report."""
        self._link({"call": "context.warn", "text": message})

    def note(self, message: str) -> None:
        """A line for the summary of the run."""
        self._link({"call": "context.note", "text": message})

    def report(self, key: str, value: object) -> None:
        """Sets `steps[].details.KEY` in the report to anything that JSON holds."""
        plain = json.loads(json.dumps(value, default=lambda array: array.tolist()), parse_constant=lambda _: None)
        self._link({"call": "context.report", "text": key, "value": plain})

    def add_product(self, suffix: str, contents: Contents | str) -> None:
        """Publishes `<stem><suffix>` beside the model, once the run has succeeded."""
        data = contents.encode() if isinstance(contents, str) else bytes(memoryview(contents))
        self._link({"call": "context.add_product", "text": suffix, "contents": data})


@dataclass(frozen=True)
class Action:
    """A user's function, and the options that it takes."""

    name: str
    function: Callable[..., object]
    options: list[Message]
    kinds: tuple[str, ...] | None
    """The operators that it is offered, where it is a rewrite."""

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or self.name).splitlines()[0]

    def __call__(self, subject: Op | PassContext, values: dict[str, Any]) -> object:
        return self.function(subject, **arguments_for(self.options, values))


@dataclass(frozen=True, eq=False)
class Pass:
    """What `rewrite`, `model_pass` and `combine` give: a step for `run`, or for a plugin file to offer."""

    name: str
    summary: str
    fidelity: Fidelity
    _actions: tuple[Action, ...]

    def __post_init__(self) -> None:
        if self.fidelity not in get_args(Fidelity):
            raise ValueError(f"fidelity is one of {', '.join(get_args(Fidelity))}, not {self.fidelity!r}")

    def _describe(self) -> Message:
        options = {option["name"]: option for action in self._actions for option in action.options}
        rewrites = [
            {"name": x.name, "summary": x.summary, "kinds": x.kinds} for x in self._actions if x.kinds is not None
        ]
        about = {"name": self.name, "summary": self.summary, "fidelity": self.fidelity}
        return {**about, "options": list(options.values()), "rewrites": rewrites}


def rewrite(
    *kinds: str, name: str | None = None, fidelity: Fidelity = "exact"
) -> Callable[[Callable[Concatenate[Op, ...], None]], Pass]:
    """Makes a pass of a function that looks at one operator, and edits the graph there, returns, or raises Decline.

    It is offered each operator of these kinds, or of any, until nothing changes. Its further parameters are the
    options of the pass, which is named after it.
    """
    if not all(isinstance(kind, str) for kind in kinds):
        raise TypeError('write @tflpipe.rewrite("MUL"), or @tflpipe.rewrite() for every operator')
    return lambda function: _pass_of(function, name, fidelity, kinds)


def model_pass(
    *mistaken: NoReturn, name: str | None = None, fidelity: Fidelity = "exact"
) -> Callable[[Callable[Concatenate[PassContext, ...], None]], Pass]:
    """Makes a pass of a function that is called once, with a PassContext and the options that are its parameters."""
    if mistaken:
        raise TypeError('write @tflpipe.model_pass(), or @tflpipe.model_pass(name="my-pass")')
    return lambda function: _pass_of(function, name, fidelity, None)


def combine(name: str, *rewrites: Pass, summary: str = "") -> Pass:
    """One pass that applies several rewrites until none fires. It promises what the weakest of them does."""
    actions = tuple(action for each in rewrites for action in each._actions)
    if not actions or any(action.kinds is None for action in actions):
        raise TypeError("combine takes what @tflpipe.rewrite gives")
    if len({action.name for action in actions}) < len(actions):
        raise ValueError("the rewrites of a pass need names of their own")
    fidelity = max((each.fidelity for each in rewrites), key=get_args(Fidelity).index)
    return Pass(name, summary or ", ".join(action.name for action in actions), fidelity, actions)


def _pass_of(
    function: Callable[..., object], name: str | None, fidelity: Fidelity, kinds: tuple[str, ...] | None
) -> Pass:
    action = Action(
        name or function.__name__.strip("_").replace("_", "-").lower(), function, options_of(function), kinds
    )
    return Pass(action.name, action.summary, fidelity, (action,))
