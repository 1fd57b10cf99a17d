"""The two networks, as the options of a command describe them."""

from dataclasses import dataclass
from pathlib import Path

from torch_geometric.data import Data

from pyg_edna.cli.interrupt import stops_at_once
from pyg_edna.cli.messages import Say
from pyg_edna.io.convert import comparable
from pyg_edna.io.formats.tabular import Layout
from pyg_edna.io.graphs import read_edges


@dataclass(frozen=True)
class GraphFiles:
    source: Path
    target: Path
    directed: bool | None
    weights: bool
    columns: str | None
    target_columns: str | None
    type_column: str | None
    header: bool | None
    sheet: str | None
    target_sheet: str | None

    @stops_at_once()
    def read(self, say: Say) -> tuple[Data, Data]:
        sides = (
            (self.source, self.columns, self.sheet),
            (self.target, self.target_columns or self.columns, self.target_sheet or self.sheet),
        )
        source, target = (
            read_edges(
                path, Layout(columns.split(",") if columns else None, self.type_column, self.header), sheet
            )
            for path, columns, sheet in sides
        )
        graphs = comparable(source, target, self.directed, self.weights)
        say(f"Source: {graphs[0].summary}\nTarget: {graphs[1].summary}")
        return graphs
