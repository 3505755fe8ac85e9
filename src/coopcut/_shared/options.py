"""A set of options that checks its values, and names any fault in users' words."""

from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from coopcut._shared.errors import InputError


class Options(BaseModel):
    """Frozen fields. `_noun` is what messages call one of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    _noun: ClassVar[str] = "option"

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Return the defaults with these changes, or raise an `InputError` that names the fault.

        Parameters
        ----------
        **values
            Any of the fields.

        Returns
        -------
        Self
        """
        for name in values:
            if name not in cls.model_fields:
                (nearest,) = get_close_matches(name.lower(), cls.model_fields, n=1, cutoff=0)
                raise InputError(f"There is no {cls._noun} {name!r}. The nearest is {nearest!r}.")
        try:
            return cls(**values)
        except ValidationError as error:
            reasons = {str(fault["loc"][0]): fault["msg"] for fault in error.errors()}
            faults = (
                f"{cls._noun.capitalize()} {name!r} cannot be {values[name]!r}. "
                f"{reason.removeprefix('Value error, ')}."
                for name, reason in reasons.items()
            )
            raise InputError(" ".join(faults)) from None
