"""The two networks, as the options of a command describe them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_edna.cli.interrupt import stops_at_once
from pyg_edna.cli.messages import Say
from pyg_edna.io.convert import comparable
from pyg_edna.io.graphs import described, read_edges
from pyg_edna.io.options import Options, refuse
from pyg_edna.io.samples import holds_samples, neighbor_graph


@dataclass(frozen=True)
class GraphFiles:
    source: Path
    target: Path
    directed: bool | None
    weights: bool
    columns: str | None
    target_columns: str | None
    triples: bool
    type_column: str | None
    header: bool | None
    sheet: str | None
    target_sheet: str | None
    neighbors: int | None
    physical: bool
    taxon: int | None
    target_taxon: int | None

    @stops_at_once()
    def read(self, say: Say) -> tuple[Data, Data]:
        if self.neighbors or holds_samples(self.source) or holds_samples(self.target):
            graphs = self._samples()
        elif self.triples:
            if self.columns or self.target_columns or self.type_column:
                raise ValueError("--triples sets the columns: otherwise use --columns and --type-column")
            graphs = replace(
                self, columns="1,3", type_column="2", directed=self.directed is not False
            )._networks()
        else:
            graphs = self._networks()
        say(f"Source: {graphs[0].summary}\nTarget: {graphs[1].summary}")
        return graphs

    def _samples(self) -> tuple[Data, Data]:
        names = (
            field.name
            for field in fields(GraphFiles)
            if field.name not in ("source", "target", "neighbors", "weights")
        )
        refuse([name for name in names if getattr(self, name) not in (None, False)], "a table of samples")
        options = {"k": self.neighbors} if self.neighbors else {}
        return neighbor_graph(self.source, **options), neighbor_graph(self.target, **options)

    def _networks(self) -> tuple[Data, Data]:
        """An option that is for both files needs only one whose format can honour it."""
        columns, target_columns = (
            text.split(",") if text else None for text in (self.columns, self.target_columns)
        )
        shared = Options(
            columns,
            self.type_column,
            self.header,
            self.sheet,
            self.physical,
            self.taxon,
            weighted=self.weights,
        )
        own: dict[str, Any] = {
            "columns": target_columns,
            "sheet": self.target_sheet,
            "taxon": self.target_taxon,
        }
        own = {name: value for name, value in own.items() if value is not None}
        source, target = read_edges(self.source, shared), read_edges(self.target, replace(shared, **own))
        refuse(source.ignored & {*own, "type_column"}, described(source))
        refuse(target.ignored & {*own, "type_column"}, described(target))
        refuse(source.ignored & target.ignored, f"{described(source)} or {described(target)}")
        return comparable(source, target, self.directed, self.weights)
