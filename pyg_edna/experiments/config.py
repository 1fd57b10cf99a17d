"""What a config may say."""

import inspect
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from pyg_edna import api
from pyg_edna.aligners import EDNA, Aligner
from pyg_edna.data.checks import check_keys
from pyg_edna.experiments.measures import MEASURES, SIZES
from pyg_edna.experiments.rivals import ClusterFinal, PriorAlone, Umeyama

METHODS: dict[str, Callable[..., Aligner]] = api.METHODS | {
    "prior": PriorAlone,
    "umeyama": Umeyama,
    "cluster-final": ClusterFinal,
}

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, values: Any) -> Any:
        check_keys("the key", values if isinstance(values, dict) else (), cls.model_fields)
        return values


class Pair(Section):
    """How to make a pair; docs/experiments.md describes the keys."""

    graph: str
    target: str | None = None
    truth: str | None = None
    nodes: Annotated[int, Field(ge=2)] | None = None
    mean_degree: Annotated[float, Field(gt=0)] = 10.0
    noise: Share = 0.0
    anchors: Annotated[float, Field(ge=0, lt=1)] = 0.0
    features: bool = False
    prior: str | None = None
    prior_size: PositiveInt = 20

    @model_validator(mode="after")
    def _has_truth(self) -> Self:
        if (self.target is None) != (self.truth is None):
            raise ValueError("target and truth go together")
        return self


def aligner(settings: dict[str, Any]) -> Aligner:
    """The aligner that an entry of ``methods`` describes."""
    name, others = settings.get("method", "edna"), {k: v for k, v in settings.items() if k != "method"}
    check_keys("the method", [str(name)], METHODS)
    build = METHODS[name]
    check_keys(
        "the key", others, ["method", *inspect.signature(EDNA if build == EDNA.paper else build).parameters]
    )
    if isinstance(others.get("baseline"), dict):
        others["baseline"] = aligner(others["baseline"])
    for key, value in others.items():
        if key in ("diffusion", "evolution") and not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, got {value!r}")
    try:
        # True keeps the method's own stage, which for edna-paper is not the class's default.
        return build(**{k: v for k, v in others.items() if not (k in ("diffusion", "evolution") and v)})
    except TypeError as error:
        raise ValueError(f"a setting has the wrong type: {error}") from error


def _checked_method(settings: dict[str, Any]) -> dict[str, Any]:
    aligner(settings)
    return settings


class Plot(Section):
    x: str
    y: str = "accuracy"
    log: bool = False


class Config(Section):
    title: str = ""
    pairs: Annotated[dict[str, Pair], Field(min_length=1)]
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    methods: Annotated[
        dict[str, Annotated[dict[str, Any], AfterValidator(_checked_method)]], Field(min_length=1)
    ]
    seeds: PositiveInt = 3
    metrics: Annotated[list[str], Field(min_length=1)] = ["accuracy", "seconds"]
    plot: Literal["bars", "levels"] | Plot = "bars"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(yaml.safe_load(path.read_bytes()))
        except yaml.YAMLError as error:
            raise ValueError(f"{path} is not valid YAML: {error}") from error
        except ValidationError as error:
            raise ValueError(f"{path}: {_faults(error)}") from error

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_keys("the metric", self.metrics, MEASURES)
        check_keys("the swept key", self.sweep, Pair.model_fields)
        if isinstance(self.plot, Plot):
            check_keys("the plot's axis", [self.plot.x, self.plot.y], [*self.sweep, *self.metrics, *SIZES])
        try:
            list(self.points())
        except ValidationError as error:
            raise ValueError(f"sweep: {_faults(error)}") from error
        return self

    def points(self) -> Iterator[tuple[dict[str, Any], Pair]]:
        """Every pair at every combination of the sweep, with the columns that name it."""
        for (name, pair), *values in product(self.pairs.items(), *self.sweep.values()):
            swept = dict(zip(self.sweep, values, strict=True))
            yield {"pair": name} | swept, Pair.model_validate(pair.model_dump() | swept)


def _faults(error: ValidationError) -> str:
    faults = error.errors()
    faults = [
        fault for fault in faults if fault["type"] != "literal_error"
    ] or faults  # the other form of plot
    places = ([str(part) for part in fault["loc"] if "[" not in str(part)] for fault in faults)
    return "; ".join(
        ": ".join([*place, fault["msg"].removeprefix("Value error, ")])
        for place, fault in zip(places, faults, strict=True)
    )
