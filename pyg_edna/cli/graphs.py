"""The networks, as the options of a command describe them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_edna.cli.interrupt import stops_at_once
from pyg_edna.cli.messages import Say
from pyg_edna.data.pair import SIDES
from pyg_edna.io.convert import comparable
from pyg_edna.io.graphs import described, read_edges
from pyg_edna.io.options import Options, refuse
from pyg_edna.io.samples import holds_samples, neighbor_graph


@dataclass(frozen=True)
class Reading:
    """The options that are for every file."""

    directed: bool | None
    weights: bool
    columns: str | None
    triples: bool
    type_column: str | None
    header: bool | None
    sheet: str | None
    neighbors: int | None
    physical: bool
    taxon: int | None

    @stops_at_once()
    def read_all(self, files: dict[str, Path], say: Say, **last: Any) -> list[Data]:
        """``last`` has the options that differ for the last file."""
        last = {name: value for name, value in last.items() if value is not None}
        if self.neighbors or any(map(holds_samples, files.values())):
            own = (field.name for field in fields(Reading) if field.name not in ("neighbors", "weights"))
            given = [name for name in own if getattr(self, name) not in (None, False)]
            refuse(given + [f"target_{name}" for name in last], "a table of samples")
            graphs = [
                neighbor_graph(path, **{"k": self.neighbors} if self.neighbors else {})
                for path in files.values()
            ]
        elif self.triples:
            if self.columns or "columns" in last or self.type_column:
                raise ValueError("--triples sets the columns: otherwise use --columns and --type-column")
            typed = replace(self, columns="1,3", type_column="2", directed=self.directed is not False)
            graphs = typed._networks(files, last)
        else:
            graphs = self._networks(files, last)
        for name, graph in zip(files, graphs, strict=True):
            say(f"{name.title() if name in SIDES else name}: {graph.summary}")
        return graphs

    def _networks(self, files: dict[str, Path], last: dict[str, Any]) -> list[Data]:
        """An option that is for all files needs only one whose format can honour it."""
        shared = Options(
            self.columns.split(",") if self.columns else None,
            self.type_column,
            self.header,
            self.sheet,
            self.physical,
            self.taxon,
            weighted=self.weights,
        )
        options = [*[shared] * (len(files) - 1), replace(shared, **last)]
        read = list(map(read_edges, files.values(), options))
        for edges in read:
            refuse(edges.ignored & {*last, "type_column"}, described(edges))
        refuse(set.intersection(*(set(edges.ignored) for edges in read)), " or ".join(map(described, read)))
        return comparable(dict(zip(files, read, strict=True)), self.directed, self.weights)


@dataclass(frozen=True)
class GraphFiles(Reading):
    source: Path
    target: Path
    target_columns: str | None
    target_sheet: str | None
    target_taxon: int | None

    def read(self, say: Say) -> tuple[Data, Data]:
        source, target = self.read_all(
            {"source": self.source, "target": self.target},
            say,
            columns=self.target_columns.split(",") if self.target_columns else None,
            sheet=self.target_sheet,
            taxon=self.target_taxon,
        )
        return source, target
