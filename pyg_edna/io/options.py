"""What the user says about a network's file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


class ChoiceError(ValueError):
    """The file is sound, but the user has to choose among its parts, or chose one that it lacks."""


@dataclass(frozen=True)
class Options:
    """The arguments of :func:`read_graph` that a format's reader has to honour."""

    columns: Sequence[str | int] | None = None
    type_column: str | int | None = None
    header: bool | None = None
    sheet: str | None = None
    physical: bool = False
    taxon: int | None = None
    attributes: Mapping[str, Any] | None = None
    weighted: bool = True

    def __post_init__(self) -> None:
        if self.columns is not None and not len(self.columns) == len(set(self.columns)) in (2, 3):
            raise ValueError(
                f"columns must name two different node columns and optionally a weight, got {self.columns}"
            )

    def beyond(self, *honoured: str, header: bool | None = None) -> frozenset[str]:
        """The options that were given and are not ``honoured``, in a format with or without a ``header``."""
        given = {name for name, value in vars(self).items() if value != getattr(Options, name)}
        return frozenset(given - {"weighted", *honoured, *["header"] * (self.header == header)})


def refuse(ignored: Collection[str], where: str) -> None:
    if ignored:
        name = min(ignored)
        flag = "attributes=" if name == "attributes" else f"--{name.replace('_', '-')} (in Python, {name}=)"
        raise ValueError(f"{flag} cannot be honoured for {where}: leave it out")
