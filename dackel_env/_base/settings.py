"""The base class of options and configs, which refuses unknown keys but forgives spelling."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, TypeGuard, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .errors import DackelError, brief, suggest

KeyPath = tuple[str | int, ...]
MAX_SEED = 2**64 - 1


class SettingError(DackelError):
    """Raised for a wrong value. `path` holds the keys that lead to it in a nested config."""

    def __init__(self, reason: str, path: KeyPath = ()) -> None:
        super().__init__(f"{'.'.join(map(str, path))}: {reason}" if path else reason)
        self.reason, self.path = reason, path


class KeywordError(SettingError, TypeError):
    """Raised for an unknown keyword in a call.

    It is also a `TypeError` with Python's usual wording, because some frameworks try a keyword and
    retry without it when they see that error.
    """

    def __str__(self) -> str:
        if not self.path:  # Gymnasium rebuilds this error from its text, without a path.
            return self.reason
        return f"{super().__str__()} (unexpected keyword argument {self.path[0]!r})"


def _decimal(value: object) -> Decimal:
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):
        value = plain_list(value)  # `str` of a scalar tensor gives "tensor(3)", not "3".
    try:
        number = Decimal(str(value).strip())
    except InvalidOperation:
        hint = " (write no commas)" if isinstance(value, str) and "," in value else ""
        raise SettingError(f"{brief(value)} is not a number{hint}") from None
    if not number.is_finite() or number.adjusted() > 30:
        raise SettingError(f"{brief(value)} is out of range")
    return number


def whole_number(value: object) -> int:
    """Read an integer from a number or a text. 1000000, "1e6" and "1_000_000" are the same."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value.strip()):
        raise SettingError(f"{value!r} is ambiguous: write a whole number without a point")
    number = _decimal(value)
    if number != number.to_integral_value():
        raise SettingError(f"{brief(value)} is not a whole number")
    return int(number)


def real_number(value: object) -> float:
    return float(_decimal(value))


def lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Whether the value is a sequence other than a string or bytes."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def as_list(value: object) -> object:
    """Wrap a single value in a list, and return a list as it is."""
    return value if is_list(value) else [value]


def built_in(value: Any) -> Any:
    """Convert another library's sequences and mappings, such as OmegaConf's, to lists and dicts."""
    if isinstance(value, list | tuple | range | dict):
        return value
    if isinstance(value, Mapping):
        return {key: built_in(each) for key, each in value.items()}
    return [built_in(each) for each in value] if is_list(value) else value


def plain_list(value: object) -> object:
    """Convert an array of NumPy, torch or JAX to nested lists. Anything else stays as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


Whole = Annotated[int, BeforeValidator(whole_number)]
Real = Annotated[float, BeforeValidator(real_number)]
Seed = Annotated[Whole, Field(ge=0, le=MAX_SEED)]
AnyCase = BeforeValidator(lower_case)
Listed = BeforeValidator(plain_list)


class Settings(BaseModel):
    """A frozen pydantic model whose constructor raises `SettingError` for the first wrong value."""

    # Building the validators on first use keeps imports quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _first_problem(error) from None

    @model_validator(mode="before")
    @classmethod
    def model_known_keys(cls, values: object) -> dict[str, Any]:
        if not isinstance(values, Mapping):
            raise SettingError(f"expected keys with values, not {brief(values)}")
        known = {}
        for key, value in values.items():
            name = str(key).strip().lower()
            if name not in cls.model_fields:
                raise KeywordError(f"unknown key; {suggest(key, cls.model_fields)}", (str(key),))
            if name in known:
                raise SettingError("the key is given twice", (name,))
            known[name] = built_in(value)
        # An empty key in YAML is None. For a section or a computed default, that means "not set".
        return {
            name: value
            for name, value in known.items()
            if value is not None or not cls.model_fields[name].default_factory
        }


Model = TypeVar("Model", bound=Settings)


def read_as(model: type[Model], values: object) -> Model:
    """Build a model from a value of any type, with a `SettingError` if it is no fitting mapping."""
    try:
        return values if isinstance(values, model) else model(**model.model_known_keys(values))  # type: ignore[operator]
    except KeywordError as error:  # The key came from data, so it must not read as a TypeError.
        raise SettingError(error.reason, error.path) from None


def _first_problem(error: ValidationError) -> SettingError:
    """Turn pydantic's list of problems into one plainly worded error, about the first of them."""
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, KeywordError) and not problem["loc"]:
        return cause
    if isinstance(cause, SettingError):
        return SettingError(cause.reason, problem["loc"] + cause.path)
    if problem["type"] == "missing":
        return SettingError("a value is required", problem["loc"])
    reason = problem["msg"].replace("Input should", "should").replace("a valid tuple", "a list")
    reason = reason.replace("Tuple should", "should").replace(" after validation", "")
    return SettingError(f"{reason} (got {brief(problem['input'])})", problem["loc"])
