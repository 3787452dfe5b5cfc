"""Reads the JSON of a chat completion, in the forms that different servers give it."""

import json
from typing import Any

from .replies import Reply


def reply_in(completion: object) -> Reply | None:
    """Return a completion's reply, with any thinking in `<think>` tags, or None if it has none."""
    match completion:
        case {"choices": [{"message": dict(message)} as choice, *_], **rest}:
            thinking, text = _thinking_and_text(message)
        case _:
            return None
    reason = str(choice.get("finish_reason") or "").lower() or None
    # Some servers never give a reason. Without any text either, nothing shows that they finished.
    if reason is None and not text:
        reason = "aborted"
    if thinking:
        text = f"<think>{thinking}</think>\n{text}"
    return Reply(text, *_billed_tokens(rest.get("usage")), reason)


def _thinking_and_text(message: dict[str, Any]) -> tuple[str, str]:
    thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
    text = ""
    content = message.get("content") or message.get("refusal") or ""
    for part in content if isinstance(content, list) else [content]:
        match part:
            case str(words) | {"type": "text" | "output_text", "text": str(words)}:
                text += words
            case {"thinking": str(words)}:
                thinking += words
            case {"thinking": list(parts)}:
                thinking += "".join(_thinking_and_text({"content": parts}))
            case _:  # A part of an unknown kind is kept as thinking, which is never played.
                thinking += json.dumps(part)
    return thinking, text


def _billed_tokens(usage: object) -> tuple[int | None, int | None]:
    """Return the input and output tokens. Some servers count reasoning apart from the output."""
    read, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if read is None or written is None or not isinstance(usage, dict):
        return read, written
    if total := _count(usage, "total_tokens"):
        written = max(written, total - read)
    reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens") or 0
    return read, written + reasoning if reasoning > written else written


def _count(counts: object, name: str) -> int | None:
    count = counts.get(name) if isinstance(counts, dict) else None
    return count if isinstance(count, int) else None
