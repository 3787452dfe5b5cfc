"""The built-in agent `llm` is a `TextAgent` that asks a server of OpenAI's chat protocol."""

import json
import os
from collections.abc import Mapping
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import suggest

from .._output.extras import require_extra
from .agent import TextAgent, seconds
from .secret import OPENAI_KEY, Key, origin

# These keywords change no reply, so a stored tournament can go on with other values for them.
FREE_KEYWORDS = ("url", "concurrency", "timeout", "patience", "key_env", "finish_reason")
# Only these settings need no `extra.`, since a server would silently ignore a misspelt one.
SETTINGS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "reasoning_effort"),
    *("max_tokens", "max_completion_tokens", "frequency_penalty", "presence_penalty"),
)
_KEYWORDS = ("model", "short_prompt", *FREE_KEYWORDS, *SETTINGS)
_EXTRA = "extra."
_SET_BY_CLIENT = ("model", "messages", "stream")
_SECRET_ENDINGS = ("key", "token", "secret", "password", "authorization")
_HARMLESS_ENDINGS = ("cache_key", "bos_token", "eos_token", "pad_token", "stop_token")
_WHERE_KEYS_GO = "Put a key into an environment variable, and name that with key_env=NAME"


def llm(
    model: str | None = None,
    url: str | None = None,
    key_env: str | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    patience: float = 60,
    short_prompt: bool = False,
    finish_reason: str | None = None,
    **settings: Any,
) -> TextAgent:
    """Check the keywords and make the agent, without calling the server yet."""
    refuse_secrets(settings | {"model": model, "url": url, "key_env": key_env})
    if not model or url is None:
        raise DackelError(
            "llm needs a model and its server's address, as in "
            "llm,model=NAME,url=http://127.0.0.1:8080/v1"
        )
    if not (isinstance(url, str) and origin(url)):
        raise DackelError("llm: url must be an address such as http://127.0.0.1:8080/v1")
    key, body = Key.for_address(url, key_env), _body(settings)
    require_extra("llm", "the agent llm")
    from .chat import Chat

    base = url.rstrip("/").removesuffix("/chat/completions")
    chat = Chat(base, str(model), key, body, seconds("timeout", timeout))
    name = f"{model} {json.dumps(body, sort_keys=True, default=str)}" if body else str(model)
    agent = TextAgent(chat, concurrency, patience, model=name, short_prompt=short_prompt)
    if finish_reason is not None:
        agent.asker.count_as_finished(str(finish_reason).lower())
    return agent


def refuse_secrets(keywords: Mapping[str, Any]) -> None:
    """Refuse keywords that hold an API key, since specs are written to files and pages."""
    for name in keywords:
        if name.lower().endswith(_SECRET_ENDINGS) and not name.endswith(_HARMLESS_ENDINGS):
            raise DackelError(f"llm takes no {name}, since a spec is stored. {_WHERE_KEYS_GO}")
    if any(mark in str(keywords.get("url")) for mark in "@?#"):
        raise DackelError(f"llm: a url may hold no password and no query. {_WHERE_KEYS_GO}")
    variable = keywords.get("key_env")
    if variable is not None and not str(variable).isidentifier():
        raise DackelError(f"llm: key_env is no variable's name. {_WHERE_KEYS_GO}")
    for name in (OPENAI_KEY, str(variable)):
        if Key(name, os.environ.get(name, "").strip()).is_in(str(keywords)):
            raise DackelError(f"llm: the spec holds the key of {name}. {_WHERE_KEYS_GO}")


def _body(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nest the settings for the request's JSON: `extra.a.b=1` becomes `{"a": {"b": 1}}`."""
    body: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in SETTINGS and not name.startswith(_EXTRA):
            raise DackelError(
                f"llm has no keyword {name!r}. A setting of the server's own is written "
                f"{_EXTRA}{name}; otherwise, {suggest(name, _KEYWORDS)}"
            )
        path, place = name.removeprefix(_EXTRA).split("."), body
        for key in path[:-1]:
            place = place.setdefault(key, {}) if isinstance(place, dict) else place
        if path[0] in _SET_BY_CLIENT or not isinstance(place, dict) or path[-1] in place:
            raise DackelError(f"llm: {name} is set already")
        place[path[-1]] = value
    return body
