"""One prompt to a server of OpenAI's chat protocol, and its reply."""

import math
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

import openai

from .._core.outage import OutageError
from .calls import FailedCall
from .replies import Reply
from .secret import OPENAI_KEY, Key, is_openai

_WORTH_REPEATING = (408, 409, 425, 429)
_PLAIN_HEADERS = ("accept", "content-type", "user-agent", "authorization")
_CUT_OFF = " [cut off at the limit of tokens]"
_LONGEST_QUOTE = 300
_SECONDS_TO_CONNECT = 10


class Chat:
    """Whatever leaves it, as a reply or as an error, is free of the key."""

    def __init__(
        self, url: str, model: str, key: Key, settings: dict[str, Any], timeout: float
    ) -> None:
        self._url, self._model, self._key = url, model, key
        self._settings, self._timeout = settings, timeout
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has its own connections, and reads the key from its own environment."""
        return _copy, (self._url, self._model, self._key.variable, self._settings, self._timeout)

    def __call__(self, prompt: str) -> Reply:
        messages = [{"role": "user", "content": prompt}]
        request = {"model": self._model, "messages": messages} | self._settings
        try:
            with self._lock:
                client = self._client
            # As plain JSON: the client's typed objects check nothing, and take long to make.
            completion = client.post("/chat/completions", body=request, cast_to=object)
        except Exception as error:
            failure = self._failure(error)
        else:
            return self._reply(completion)
        raise failure  # Out here, so that no traceback shows the client's error.

    @cached_property
    def _client(self) -> openai.OpenAI:
        client = openai.OpenAI(
            base_url=self._url,
            api_key=(key := self._key.value or "none"),
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, _SECONDS_TO_CONNECT)),
            max_retries=0,
            default_headers={"Authorization": f"Bearer {key}"},
        )
        if is_openai(self._url):
            return client
        # The client adds headers from variables such as OPENAI_ORG_ID, which are not for others.
        others = [name for name in client.default_headers if name.lower() not in _PLAIN_HEADERS]
        omitted: dict[str, Any] = dict.fromkeys(others, openai.Omit())
        return client.with_options(default_headers=omitted)

    @cached_property
    def _offered(self) -> list[str]:
        """The models that the server lists, if it does."""
        with suppress(Exception):
            return [str(model.id) for model in self._client.models.list().data]
        return []

    def _reply(self, completion: Any) -> Reply:
        match completion:
            case {"choices": [{"message": dict(message)} as choice, *_]} if (
                isinstance(message.get("content"), str | None)
                and choice.get("finish_reason") != "error"
            ):
                text = message.get("content") or ""
            case _:
                raise FailedCall(f"{self._url} sent no chat completion: {self._quote(completion)}")
        self._require_model(completion.get("model"))
        if thinking := message.get("reasoning_content") or message.get("reasoning"):
            text = f"<think>{thinking}</think>\n{text}"
        if choice.get("finish_reason") == "length":  # Its last words may look like a move.
            text += _CUT_OFF
        usage = completion.get("usage") or {}
        counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        text = self._key.hidden_in(text) if self._key.is_in(text) else text
        return Reply(text, *(count if isinstance(count, int) else None for count in counts))

    def _require_model(self, answered: object) -> None:
        """A server with one model, such as llama.cpp's, answers to any name."""
        if answered != self._model:
            with self._lock:
                offered = self._offered
            if answered in offered and self._model not in offered:
                raise OutageError(
                    f"{self._url} has no model {self._model!r}; it answers with "
                    f"{self._quote(answered)!r}. Give that name as the model"
                )

    def _failure(self, error: Exception) -> FailedCall | OutageError:
        if isinstance(error, openai.APITimeoutError):
            return FailedCall(f"{self._url} did not answer in time (timeout={self._timeout:g})")
        if not isinstance(error, openai.APIStatusError):
            return FailedCall(
                f"no answer from {self._url}: {self._quote(error.__cause__ or error)}"
            )
        status = error.status_code
        if status == 401:  # The server's own words often hold a part of the key.
            return OutageError(self._about_the_key())
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        answer = f"status {status}: {self._quote(body)}"
        if status >= 500 or status in _WORTH_REPEATING:
            return FailedCall(f"{self._url} answered with {answer}", _asked_to_wait(error))
        message = f"{self._url} refused the call of the model {self._model!r} with {answer}"
        if status == 403:
            return OutageError(f"{message}\n{self._about_the_key()}")
        with self._lock:
            offered = self._offered
        if offered and self._model not in offered:
            message += f"\nIts models are: {self._quote(', '.join(offered))}"
        return OutageError(message)

    def _about_the_key(self) -> str:
        if self._key.variable:
            return f"{self._url} refused the key in {self._key.variable}"
        if is_openai(self._url):
            return f"{self._url} wants a key, and {OPENAI_KEY} is not set"
        return (
            f"{self._url} wants a key, and none was sent. Add key_env=NAME to the spec, with the "
            f"name of the environment variable that holds it: {OPENAI_KEY} goes unasked only to "
            "OpenAI, or to OPENAI_BASE_URL"
        )

    def _quote(self, said: object) -> str:
        """A server's words, as one short line that cannot steer a terminal."""
        line = " ".join(self._key.hidden_in(str(said)).split())[:_LONGEST_QUOTE]
        return "".join(filter(str.isprintable, line))


def _copy(
    url: str, model: str, variable: str | None, settings: dict[str, Any], timeout: float
) -> Chat:
    return Chat(url, model, Key.for_address(url, variable), settings, timeout)


def _asked_to_wait(error: openai.APIStatusError) -> float:
    try:
        wait = float(error.response.headers.get("retry-after", 0))
    except ValueError:
        return 0.0
    return wait if math.isfinite(wait) else 0.0
