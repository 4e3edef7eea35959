"""Python's side of running passes: answers the engine's calls, and lends the user's functions the model."""

import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._channel import Channel
from ._errors import Decline, Error
from ._graph import Graph, Op
from ._message import Message
from ._passes import Pass, PassContext


class Loan:
    """The link to the model of one run of a pass. The engine listens only while it waits for that pass."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.holder: int | None = None

    def __call__(self, request: Message) -> Any:
        if self.holder is None:
            raise Error("stale handle: it belongs to a pass that has ended")
        if self.holder != threading.get_ident():
            raise Error("the model of a pass can only be used on the thread that runs the pass")
        return self._channel.call(request)


class PassRunner:
    def __init__(self, channel: Channel, passes: Iterable[Pass]) -> None:
        self._channel = channel
        self._passes = {each.name: each for each in passes}
        self.failure: BaseException | None = None
        """What a pass has last raised."""

    def answer(self, request: Message) -> Message:
        if request["call"] == "begin":
            self._step = request
            self._actions = {action.name: action for action in self._passes[request["pass"]]._actions}
            self._loan = Loan(self._channel)
            return {"result": None}
        self._loan.holder = threading.get_ident()
        try:
            return {"result": self._act(request)}
        except (Exception, SystemExit) as error:
            self.failure = error
            return {
                "error": located(error).encode(errors="replace").decode(),
                "status": error.exit_status if isinstance(error, Error) else 1,
            }
        finally:
            self._loan.holder = None

    def _act(self, request: Message) -> str | None:
        """The reason, if a rewrite declines."""
        if request["call"] == "pass":
            (action,) = self._actions.values()
            returned = action(PassContext(self._loan, self._step["stem"]), self._step["options"])
        else:
            action = self._actions[request["name"]]
            try:
                returned = action(Op(Graph(self._loan, request["graph"]), request["id"]), self._step["options"])
            except Decline as reason:
                return str(reason)
        # A value that is returned in the hope that it will be used must not be passed over in silence.
        if returned is not None and not isinstance(returned, bool):
            raise TypeError(f"{action.name} returned {returned!r}; it must edit in place, as op.replace_with does")
        return None


def located(error: BaseException, home: str | None = None) -> str:
    """Such as `plugin.py:12: KeyError: 'x'`: the last line of the user's own file that the error passed through."""
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    package = Path(__file__).parent
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent != package]
    own = [frame for frame in frames if frame.filename == (home or frames[0].filename)]
    if not own:
        return text
    deepest = "" if own[-1] is frames[-1] else f" (raised at {frames[-1].filename}:{frames[-1].lineno})"
    return f"{own[-1].filename}:{own[-1].lineno}: {text}{deepest}"
