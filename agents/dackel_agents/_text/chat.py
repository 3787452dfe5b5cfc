"""Sends one prompt to a server of OpenAI's chat protocol, and returns its reply."""

import json
import math
import socket
import threading
import time
import weakref
from contextlib import suppress
from functools import cached_property
from typing import Any

import openai

from .._core.outage import OutageError
from .completions import reply_in
from .outcomes import FEW_TRIES
from .replies import Reply
from .retries import FailedCall, SuspectPrompt
from .secret import OPENAI_KEY, Key, is_loopback, is_openai

_BUSY_STATUSES = (408, 409, 425, 429)
# Servers answer a prompt that is too long, or that a filter blocks, with one of these.
_BAD_REQUEST_STATUSES = (400, 403, 413, 422)
_PLAIN_HEADERS = ("accept", "content-type", "user-agent", "authorization")
_NO_PROXIES = {"http://": None, "https://": None, "all://": None}
_LONGEST_QUOTE = 300
_SECONDS_TO_CONNECT = 10


class Chat:
    """A function from a prompt to a server's reply. No reply or error from it holds the key."""

    def __init__(
        self, url: str, model: str, key: Key, settings: dict[str, Any], timeout: float
    ) -> None:
        self._url, self._model, self._key = url, model, key
        self._settings, self._timeout = settings, timeout
        self._lock = threading.RLock()
        self._ignores_name: bool | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has its own connections, and reads the key from its own environment."""
        return _copy, (self._url, self._model, self._key.variable, self._settings, self._timeout)

    def __call__(self, prompt: str) -> Reply:
        try:
            body = self._post(self._model, prompt, self._settings)
        except Exception as error:
            failure = self._failure(error)
        else:
            return self._reply(prompt, body)
        # Raising outside `except` keeps the client's error, which may quote the key, out of sight.
        raise failure

    def _post(self, model: str, prompt: str, settings: dict[str, Any]) -> bytes:
        """Return the body of the server's response, or raise once the timeout has passed."""
        with self._lock:
            completions = self._client.chat.completions.with_streaming_response
        deadline = time.monotonic() + self._timeout
        with completions.create(
            model=model, messages=[{"role": "user", "content": prompt}], extra_body=settings
        ) as response:
            # The client's timeout is for each read, and some servers keep sending blank lines.
            connection = response.http_response.extensions["network_stream"]
            timer = threading.Timer(deadline - time.monotonic(), _hang_up, [connection])
            timer.daemon = True
            timer.start()
            try:
                return response.read()
            except Exception:
                if time.monotonic() >= deadline:
                    raise TimeoutError from None
                raise
            finally:
                timer.cancel()

    @cached_property
    def _client(self) -> openai.OpenAI:
        # A proxy would see the key and the prompts, and cannot reach this machine's servers.
        mounts = _NO_PROXIES if is_loopback(self._url) else None
        client = openai.OpenAI(
            base_url=self._url,
            api_key=(key := self._key.value or "none"),
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, _SECONDS_TO_CONNECT)),
            max_retries=0,
            default_headers={"Authorization": f"Bearer {key}"},
            http_client=openai.DefaultHttpxClient(mounts=mounts),
        )
        weakref.finalize(self, client.close)
        if is_openai(self._url):
            return client
        # The client adds headers from variables such as OPENAI_ORG_ID, which only OpenAI may see.
        others = [name for name in client.default_headers if name.lower() not in _PLAIN_HEADERS]
        omitted: dict[str, Any] = dict.fromkeys(others, openai.Omit())
        return client.with_options(default_headers=omitted)

    @cached_property
    def _listed_models(self) -> list[str]:
        """The names of the server's models, which are none if it does not list them."""
        with suppress(Exception):
            return [str(model.id) for model in self._client.models.list().data]
        return []

    def _takes_any_name(self, prompt: str) -> bool:
        """Whether the server answers for a model that does not exist, as llama.cpp's does."""
        with suppress(Exception):
            body = self._post("no-such-model", prompt, {"max_tokens": 1})
            return reply_in(json.loads(body)) is not None
        return False

    def _reply(self, prompt: str, body: bytes) -> Reply:
        text, completion = body.decode(errors="replace"), {}
        with suppress(ValueError, RecursionError):
            completion = json.loads(text)
        if (reply := reply_in(completion)) is None:
            cause = f"{self._url} sent no chat completion: {self._quote(text)}"
            is_empty = isinstance(completion, dict) and completion.get("choices") == []
            raise SuspectPrompt(cause, FEW_TRIES if is_empty else None)
        self._require_model(prompt, completion.get("model"))
        if self._key.is_in(reply.text):
            return reply._replace(text=self._key.hidden_in(reply.text))
        return reply

    def _require_model(self, prompt: str, answered: object) -> None:
        """Refuse a server that ignores the model's name and answers with another model.

        A name that the server does not list may still be right, as an Azure deployment's is.
        """
        if answered == self._model:
            return
        with self._lock:
            if self._ignores_name is None:
                listed = self._listed_models
                is_other = answered in listed and self._model not in listed
                self._ignores_name = is_other and self._takes_any_name(prompt)
            if self._ignores_name:
                raise OutageError(
                    f"{self._url} has no model {self._model!r}; it answers with "
                    f"{self._quote(answered)!r}. Give that name as the model"
                )

    def _failure(self, error: Exception) -> FailedCall | OutageError:
        """Translate the client's error into one that says whether to repeat the call."""
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return FailedCall(f"{self._url} did not answer in time (timeout={self._timeout:g})")
        if not isinstance(error, openai.APIStatusError):
            cause = self._quote(error.__cause__ or error)
            return FailedCall(f"no answer from {self._url}: {cause}")
        status = error.status_code
        if status == 401:  # The server's message is left out, since it may quote part of the key.
            return OutageError(self._about_the_key())
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        answer = f"status {status}: {self._quote(body)}"
        if status >= 500 or status in _BUSY_STATUSES:
            # Status 500 is any crash in the server, and one odd prompt can cause that.
            kind = SuspectPrompt if status == 500 else FailedCall
            return kind(f"{self._url} answered with {answer}", wait=_asked_to_wait(error))
        message = f"{self._url} refused the call of the model {self._model!r} with {answer}"
        message += f"\n{self._about_the_key()}" if status == 403 else self._about_the_models()
        if status in _BAD_REQUEST_STATUSES:
            return SuspectPrompt(message, tries=1)
        return OutageError(message)

    def _about_the_models(self) -> str:
        """Return a line that lists the server's models, if the wanted one is not among them."""
        with self._lock:
            listed = self._listed_models
        if listed and self._model not in listed:
            return f"\nIts models are: {self._quote(', '.join(listed))}"
        return ""

    def _about_the_key(self) -> str:
        if self._key.variable:
            return f"{self._url} refused the key in {self._key.variable}"
        if is_openai(self._url):
            return f"{self._url} wants a key, and {OPENAI_KEY} is not set"
        return (
            f"{self._url} wants a key, and none was sent. Add key_env=NAME to the spec, with the "
            f"name of the environment variable that holds it: by default, {OPENAI_KEY} is sent "
            "only to OpenAI, or to OPENAI_BASE_URL"
        )

    def _quote(self, said: object) -> str:
        """Return a server's words as one short line, without the key or control characters."""
        line = " ".join(self._key.hidden_in(str(said)).split())[:_LONGEST_QUOTE]
        return "".join(filter(str.isprintable, line))


def _copy(
    url: str, model: str, variable: str | None, settings: dict[str, Any], timeout: float
) -> Chat:
    return Chat(url, model, Key.for_address(url, variable), settings, timeout)


def _hang_up(connection: Any) -> None:
    """End a read that another thread is waiting in. Closing the socket would not wake it."""
    with suppress(OSError):
        connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def _asked_to_wait(error: openai.APIStatusError) -> float:
    """Return the seconds in the response's Retry-After header, or 0."""
    try:
        wait = float(error.response.headers.get("retry-after", 0))
    except ValueError:
        return 0.0
    return wait if math.isfinite(wait) else 0.0
