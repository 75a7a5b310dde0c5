"""A client for Governor's HTTP API, on the standard library alone. Copy this file into your project.

Amounts are strings of atomic USDC: 1 USDC is "1000000". A number that a float would round is a Decimal.
"""

from __future__ import annotations

import base64
import http.client
import json
import os
import random
import re
import ssl
import time
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Iterator
from urllib.parse import quote, urlsplit

__all__ = ["Child", "Client", "Refusal", "Reply", "Session"]

# Governor gives these before it acts.
_NOT_NOW = ("RATE_LIMITED", "SHUTTING_DOWN")
# A second call of one of these is answered by the first, or changes nothing.
_REPEATABLE = re.compile(
    r"get_\w+|list_\w+|purchase_service|find_service|reconcile_receipt|finish_session|delegate_budget|revoke_delegation"
)
# So is a second call of one of these, if it has this field.
_REPEATABLE_WITH = {"start_session": "session_id", "paid_fetch": "idempotency_key"}
_CONNECT_SECONDS = 10
# Governor writes to an event stream at least every 15 s.
_SILENCE_SECONDS = 40
# A larger float stands for many integers.
_MAX_SAFE_FLOAT = 2**53 - 1


@dataclass(frozen=True)
class Reply:
    """What every operation answers. It is true only if `ok` is."""

    ok: bool
    code: str
    data: Any = None
    message: str | None = None
    budget: dict[str, str] | None = None
    runway: dict[str, Any] | None = None
    cache_ref: str | None = None

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> Any:
        """Gives the data, or raises the refusal."""
        if not self.ok:
            raise Refusal(self)
        return self.data

    @property
    def output(self) -> Any:
        """What a purchase delivered: parsed JSON, text or bytes. Raises the refusal if there is one."""
        purchase = self.require()
        is_binary = purchase["output_encoding"] == "base64"
        return base64.b64decode(purchase["output"]) if is_binary else purchase["output"]


class Refusal(Exception):
    """A refusal, raised where there is no reply to give."""

    def __init__(self, reply: Reply):
        super().__init__(f"{reply.code}: {reply.message}")
        self.code = reply.code
        self.reply = reply


class _NoReply(Exception):
    """Unless `was_sent`, Governor cannot have acted."""

    def __init__(self, cause: object, was_sent: bool):
        super().__init__(str(cause))
        self.was_sent = was_sent


class Client:
    """Calls Governor as the agent that has the token. Threads may share one."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        retries: int = 5,
        timeout: float = 960,
    ):
        self._url = urlsplit(url or os.environ.get("GOVERNOR_URL") or "http://127.0.0.1:8787")
        scheme, netloc, path, query, _ = self._url
        on_loopback = self._url.hostname in ("127.0.0.1", "localhost", "::1")
        is_private = scheme == "https" or (scheme == "http" and on_loopback)
        if not is_private or not netloc or "@" in netloc or path not in ("", "/") or query:
            raise ValueError(
                "Governor's address must be https://HOST, or http on this machine, with no path or password."
            )
        self._token = (token or os.environ.get("GOVERNOR_TOKEN", "")).strip()
        if not re.fullmatch(r"[\w-]+", self._token, re.ASCII):
            raise ValueError(
                "Give an agent's token as `token` or GOVERNOR_TOKEN. "
                "The operator makes one with: governor agent add NAME"
            )
        self._tls = ssl.create_default_context(cafile=ca_file) if scheme == "https" else None
        self._retries = retries
        self._timeout = timeout

    def call(self, operation: str, /, **fields: Any) -> Reply:
        """Gives the reply, a refusal included. If Governor cannot be reached, its code is APP_UNREACHABLE."""
        try:
            body = _dumps(fields).encode()
        except OverflowError as error:
            return Reply(False, "INVALID_ARGUMENTS", message=str(error))
        may_repeat = _REPEATABLE.fullmatch(operation) or fields.get(_REPEATABLE_WITH.get(operation)) is not None
        # A later refusal does not say what became of a try whose reply was lost.
        lost = None
        failures = 0
        while True:
            is_last = failures >= self._retries
            try:
                with self._send(f"/v1/{quote(operation, safe='')}", body, self._timeout) as response:
                    reply = _reply_in(response)
                if reply.code not in _NOT_NOW and not (may_repeat and reply.code == "STORAGE_UNAVAILABLE"):
                    return reply
                if is_last:
                    return self._unreachable(lost) if lost else reply
            except _NoReply as failure:
                lost = failure if failure.was_sent else lost
                if is_last or (lost and not may_repeat):
                    return self._unreachable(lost or failure)
            time.sleep(_pause_after(failures))
            failures += 1

    def start_session(self, task: str, *, session_id: str | None = None, **fields: Any) -> Session:
        """Opens a session, or rejoins the one that `session_id` names. Raises Refusal."""
        # Named here, so that a retry rejoins the session and does not open a second.
        session_id = session_id or str(uuid.uuid4())
        self.call("start_session", task=task, session_id=session_id, **fields).require()
        return Session(self, session_id)

    def delegate(self, name: str, amount: str, **fields: Any) -> Child:
        """Gives a sub-agent part of this agent's money. Asking again gives the same child. Raises Refusal."""
        return Child(self, self.call("delegate_budget", name=name, amount=amount, **fields).require())

    def events(self, after: int | None = None) -> Iterator[dict[str, Any]]:
        """The agent's journal entries, each once and in order, across restarts and broken connections.

        `after` is the `seq` to go on from, or 0 for all history. Raises Refusal when the token no longer holds.
        """
        failures = 0
        while True:
            path = "/v1/events" if after is None else f"/v1/events?after={after}"
            try:
                with self._send(path, None, _SILENCE_SECONDS) as response:
                    if response.getheader("content-type", "").startswith("text/event-stream"):
                        after = int(response.headers["governor-after"])
                        failures = 0
                        for line in response:
                            if line.startswith(b"data: ") and line.endswith(b"\n"):
                                event = json.loads(line[len(b"data: ") :])
                                after = event["seq"]
                                yield event
                    elif response.status < 429:
                        raise Refusal(_reply_in(response))
            except (_NoReply, OSError, http.client.HTTPException):
                pass
            time.sleep(_pause_after(failures))
            failures += 1

    def _send(self, path: str, body: bytes | None, timeout: float) -> http.client.HTTPResponse:
        """Not urllib, which would hand the token to a proxy from the environment, or follow a redirect with it."""
        if self._tls:
            connection = http.client.HTTPSConnection(self._url.netloc, timeout=_CONNECT_SECONDS, context=self._tls)
        else:
            connection = http.client.HTTPConnection(self._url.netloc, timeout=_CONNECT_SECONDS)
        headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json", "connection": "close"}
        was_sent = False
        try:
            connection.connect()
            connection.sock.settimeout(timeout)
            was_sent = True
            connection.request("GET" if body is None else "POST", path, body, headers)
            return connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise _NoReply(error, was_sent) from error

    def _unreachable(self, failure: _NoReply) -> Reply:
        next_step = "It may have acted: check what it did." if failure.was_sent else "Nothing was sent."
        message = f"Governor at {self._url.geturl()} did not answer ({failure}). {next_step}"
        return Reply(False, "APP_UNREACHABLE", message=message)


class Child(Client):
    """A client that calls as a sub-agent. Pass its `token` to one that runs in another process."""

    def __init__(self, parent: Client, data: dict[str, Any]):
        super().__init__(parent._url.geturl(), data["token"], retries=parent._retries, timeout=parent._timeout)
        self._tls = parent._tls
        self._parent = parent
        self.name: str = data["name"]
        self.token: str = data["token"]

    def revoke(self) -> dict[str, Any]:
        """Ends it with its own children, and gives what they spent. Raises Refusal."""
        return self._parent.call("revoke_delegation", name=self.name).require()


@dataclass(frozen=True)
class Session:
    client: Client
    id: str

    def call(self, operation: str, /, **fields: Any) -> Reply:
        return self.client.call(operation, session_id=self.id, **fields)

    def purchase(self, service_id: str, *, wait: float = 0, **fields: Any) -> Reply:
        """Takes `text` or `input`. Asking again for the same thing never pays twice.

        `wait` is how many seconds to give the operator or the chain to decide a held purchase.
        """
        reply = self.call("purchase_service", service_id=service_id, **fields)
        deadline = time.monotonic() + wait
        polls = 0
        while not reply.ok and reply.data and reply.data["status"] in ("RESERVED", "AUTHORIZING"):
            left = deadline - time.monotonic()
            if left <= 0:
                break
            time.sleep(min(_pause_after(polls), left))
            polls += 1
            # By its id: asking to buy again would make a new attempt once this one had lapsed.
            latest = self.call("get_purchase", attempt_id=reply.data["attempt_id"])
            reply = latest if latest.data else reply
        return reply


def _dumps(value: Any) -> str:
    """As json.dumps, which cannot write a Decimal as a number."""
    if isinstance(value, dict):
        names = (json.dumps(name if isinstance(name, str) else _dumps(name)) for name in value)
        return "{" + ",".join(f"{name}:{_dumps(field)}" for name, field in zip(names, value.values())) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_dumps, value)) + "]"
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"JSON has no {value}.")
        return str(value)
    text = json.dumps(value, allow_nan=False)
    if isinstance(value, float) and abs(value) > _MAX_SAFE_FLOAT:
        raise OverflowError(f"The number {text} may have been rounded. Give one beyond 2^53 as an int or a Decimal.")
    return text


def _parse_float(text: str) -> float | Decimal | str:
    number = float(text)
    is_safe = abs(number) <= _MAX_SAFE_FLOAT
    if is_safe and repr(number) == text:
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:
        # Its exponent is beyond even a Decimal's.
        return text
    return number if is_safe and Decimal(repr(number)) == exact else exact


def _parse_int(text: str) -> int | Decimal:
    try:
        return int(text)
    except ValueError:
        # Python limits how many digits an int is read from.
        return Decimal(text)


def _reply_in(response: http.client.HTTPResponse) -> Reply:
    """What a proxy answers by itself is no reply, and does not say whether Governor acted."""
    try:
        body = json.load(response, parse_float=_parse_float, parse_int=_parse_int)
        return Reply(**{name: body[name] for name in Reply.__dataclass_fields__ if name in body})
    except (OSError, http.client.HTTPException, ValueError, TypeError) as error:
        raise _NoReply(f"HTTP {response.status} came without a whole reply from Governor", True) from error


def _pause_after(failures: int) -> float:
    return min(0.25 * 2 ** min(failures, 5), 5) * random.uniform(0.75, 1)
