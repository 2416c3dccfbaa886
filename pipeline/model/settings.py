"""The base of every group of typed settings, and readable errors for them."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from narrows.model.errors import InputError, suggest


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check `values`. `where` goes before each key in a message, as in "sib."."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [cls._explain(problem, where) for problem in error.errors()]
            raise InputError("\n".join(problems)) from None

    @classmethod
    def choices(cls, name: str) -> tuple[str, ...]:
        """The words that a setting may be, if it is one of a few."""
        annotation = cls.model_fields[name].annotation
        return get_args(annotation) if get_origin(annotation) is Literal else ()

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], where: str) -> str:
        key = str(problem["loc"][0]) if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not key:
            return f"{where}{reason}."
        if problem["type"] == "extra_forbidden":
            return f"{where}{key} is not a setting. {suggest(key, cls.model_fields)}"
        meaning = cls.model_fields[key].description
        if problem["type"] == "missing":
            return f"{where}{key} is required: {meaning}."
        return f"{where}{key} = {problem['input']!r}: {reason}. It is {meaning}."
