"""The base of every group of typed settings, and readable errors for them."""

from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from narrows.errors import InputError, suggest

# A distance d becomes exp(-d / scale). "auto" is the mean distance to the 10 nearest neighbours.
Scale = Annotated[float, Field(gt=0)] | Literal["auto"]


class Settings(BaseModel):
    """An immutable group of typed settings that refuses unknown names."""

    # A command uses few of these classes, so each builds its validator on first use.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate `values`, or raise an InputError that explains every problem.

        `where` is put before each setting's name in a message, as in "sib.".
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [cls._explain(problem, where) for problem in error.errors()]
            raise InputError("\n".join(problems)) from None

    def changed_among(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that are settings of this group and not at their defaults."""
        fields = type(self).model_fields
        return [n for n in names if n in fields and getattr(self, n) != fields[n].default]

    @classmethod
    def choices(cls, name: str) -> tuple[str, ...]:
        """Return the values that a `Literal` setting allows, or () for any other setting."""
        annotation = cls.model_fields[name].annotation
        given = [part for part in get_args(annotation) if part is not NoneType]
        if get_origin(annotation) is Union and len(given) == 1:  # The setting is optional.
            annotation = given[0]
        return get_args(annotation) if get_origin(annotation) is Literal else ()

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], where: str) -> str:
        """Turn one of pydantic's errors into a sentence that says what the setting means."""
        key = str(problem["loc"][0]) if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not key:
            return f"{where}{reason}."
        if problem["type"] == "extra_forbidden":
            return f"{where}{key} is not a setting. {suggest(key, cls.model_fields)}"
        meaning = cls.model_fields[key].description
        if problem["type"] == "missing":
            return f"{where}{key} is required: {meaning}."
        return f"{where}{key} = {problem['input']!r}: {reason}. The setting means: {meaning}."
