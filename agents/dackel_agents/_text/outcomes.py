"""Gets a model's replies to many prompts, and sorts the outcome of each call into three kinds.

- A finished answer is stored, and only such an answer can become a move.
- A fault of one prompt, such as a reply that was cut off, counts as one refused reply.
- A fault of the service is never held against the model. The call is repeated, and if the fault
  lasts, an `OutageError` stops the work so that it can go on later.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from dackel_env import DackelError

from .._core.outage import OutageError
from .._output.progress import say
from .replies import Attempt, Replies, Reply, StoredCall
from .retries import Calls, FailedCall, SuspectPrompt

Ask = Callable[[str], str | Reply | None]

# Servers' words for `finish_reason`. A reply with a word that is not listed here is never played.
_FINISHED = (
    *(None, "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"),
    *("tool_calls", "tool_use", "function_call"),
)
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length")
_FILTERED = ("content_filter", "refusal", "safety")
_ABORTED = ("abort", "aborted", "cancelled", "error", "insufficient_system_resource", "timeout")

# An odd response that may be paid for is asked for at most this often in a round.
FEW_TRIES = 4
# A prompt counts as refused once it has failed in this many rounds while the service worked.
_ROUNDS = 2
_CHECK_KEY = "check"
_NO_REPLY = "The service gave no reply to this prompt."


class Prompt(NamedTuple):
    """A prompt in two parts, of which only the question is stored with the reply."""

    key: str
    context: str
    question: str

    @property
    def text(self) -> str:
        return f"{self.context}\n\n{self.question}" if self.context else self.question


class Asker:
    """Calls `ask` for the prompts that have no stored reply yet."""

    def __init__(self, ask: Ask, concurrency: int, patience: float) -> None:
        self._ask, self._concurrency, self._patience = ask, concurrency, patience
        self._usable_reasons = {*_FINISHED, *_CUT_OFF, *_FILTERED}
        self._answered: Prompt | None = None

    def count_as_finished(self, reason: str) -> None:
        """Accept one more word for `finish_reason` as the mark of a finished answer."""
        if reason in (*_CUT_OFF, *_FILTERED, *_ABORTED):
            raise DackelError(f"the finish_reason {reason!r} marks a reply that is not finished")
        self._usable_reasons.add(reason)

    def attempts(self, prompts: Sequence[Prompt], store: Replies) -> list[Attempt]:
        """Return each prompt's outcome. It has a refusal unless the model finished its answer."""
        calls = Calls(self._concurrency, self._patience)
        # Prompts with the same key share a call, so that the store has one reply for them.
        waiting = list({each.key: each for each in prompts if not self._find(each, store)}.values())
        for _ in range(_ROUNDS):
            failures = calls.run([partial(self._call, each, store) for each in waiting])
            if not failures:
                break
            waiting = [waiting[index] for index in sorted(failures)]
            failure = failures[min(failures)]
            self._check_service(calls, store, waiting[0], failure)
        else:
            say(f"Other calls succeed, so this counts as a refused reply: {failure}")
        return [self._attempt(prompt, store) for prompt in prompts]

    def _call(self, prompt: Prompt, store: Replies) -> None:
        """Make one call, store whatever it returns, and raise if that is of no use."""
        try:
            answer = self._ask(prompt.text)
        except (FailedCall, OutageError):
            raise
        except Exception as error:
            raise SuspectPrompt(f"{type(error).__name__}: {error}") from error
        reply = _as_reply(answer)
        store.add(prompt.key, prompt.question, reply)
        cause = f"a reply ended with the finish_reason {reply.finish_reason!r}"
        if reply.finish_reason in _ABORTED:
            raise FailedCall(cause)
        if reply.finish_reason not in self._usable_reasons:
            raise SuspectPrompt(
                f"{cause}, which is unknown. If this server means that the answer is complete, "
                "add it to the spec as finish_reason=WORD. The stored replies are then played",
                FEW_TRIES,
            )
        self._answered = self._answered or prompt

    def _check_service(
        self, calls: Calls, store: Replies, suspect: Prompt, failure: SuspectPrompt
    ) -> None:
        """Send an answered prompt again, and raise an outage unless it is still answered.

        The error alone does not tell whose fault it is: status 400 may mean that one prompt is
        too long, or that the account has no credit left.
        """
        control = self._answered
        if control is None and (stored := self._first_usable(store.calls)):
            control = suspect._replace(question=stored.prompt)
        if control is not None:
            check = partial(self._call, control._replace(key=_CHECK_KEY), store)
            if not calls.run([check]):
                return
        raise OutageError(str(failure)) from failure.__cause__

    def _attempt(self, prompt: Prompt, store: Replies) -> Attempt:
        call = self._find(prompt, store)
        if call is None:
            return Attempt(prompt.question, None, _NO_REPLY)
        refusal = None
        if call.reply.finish_reason in _CUT_OFF:
            refusal = "It was cut off at the limit of tokens."
        elif call.reply.finish_reason in _FILTERED:
            refusal = "A content filter stopped it."
        return Attempt(call.prompt, call.reply.text, refusal)

    def _find(self, prompt: Prompt, store: Replies) -> StoredCall | None:
        if call := self._first_usable(store.find(prompt.key)):
            self._answered = self._answered or prompt
        return call

    def _first_usable(self, calls: Iterable[StoredCall]) -> StoredCall | None:
        """Return the first call whose reply settles its prompt, so that it is not sent again."""
        usable = (call for call in calls if call.reply.finish_reason in self._usable_reasons)
        return next(usable, None)


def _as_reply(answer: object) -> Reply:
    if answer is None or isinstance(answer, str):
        answer = Reply(answer or "")
    if not isinstance(answer, Reply):
        raise DackelError(f"ask must return a text or None, not a {type(answer).__name__}")
    # A reply may end in half of a surrogate pair, which no file or request could hold.
    return answer._replace(text=answer.text.encode(errors="replace").decode())
