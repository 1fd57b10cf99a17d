"""``pyg-edna align``: one pair, from files to files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_edna import io
from pyg_edna.aligners.convex.levels import cluster_levels
from pyg_edna.analysis import conserved_modules, merged_network, predict_edges, relation_map
from pyg_edna.cli.graphs import GraphFiles
from pyg_edna.cli.messages import Say, align_aloud
from pyg_edna.data import Alignment, archive
from pyg_edna.data.checks import check_device
from pyg_edna.io.convert import shared_codes
from pyg_edna.io.priors import file_prior
from pyg_edna.io.write import check_outputs, check_table

Paths = tuple[Path, Path] | None


@dataclass(frozen=True)
class Job(GraphFiles):
    """The command's options."""

    output: Path
    report: Path | None
    candidates: Path | None
    top_k: int
    predictions: Path | None
    network: Path | None
    modules: Path | None
    relations: Path | None
    clusters: Path | None
    save: Path | None
    method: str
    one_to_one: bool
    anchors: Path | None
    soft_anchors: bool
    forbidden: Path | None
    allowed: Path | None
    prior: Path | None
    evalues: bool | None
    alpha: float | None
    start: Path | None
    features: Paths
    embeddings: Paths
    node_types: Paths
    min_confidence: float
    effort: float | None
    seed: int
    device: str

    @property
    def inputs(self) -> list[Path]:
        pairs = [*(self.features or ()), *(self.embeddings or ()), *(self.node_types or ())]
        return [
            self.source,
            self.target,
            *filter(None, [self.anchors, self.forbidden, self.allowed, self.prior, self.start]),
            *pairs,
        ]

    @property
    def outputs(self) -> list[tuple[Path, str | None]]:
        """Each with the suffix that it needs, or ``None`` for a table."""
        tables = [
            (path, None)
            for path in (
                self.output,
                self.candidates,
                self.predictions,
                self.modules,
                self.relations,
                self.clusters,
            )
        ]
        others = [(self.save, archive.SUFFIX), (self.network, ".graphml"), (self.report, ".html")]
        return [(path, suffix) for path, suffix in (*tables, *others) if path]

    def run(self, say: Say) -> None:
        settings, notes = self._settings(), {}
        check_outputs(self.outputs, self.inputs)
        source, target = graphs = self.read(say)
        rows = {self.output: source.num_nodes, self.candidates: self.top_k * source.num_nodes}
        for path in (path for path, suffix in self.outputs if not suffix):
            check_table(path, num_rows=rows.get(path, 0), names=source.node_names + target.node_names)
        if self.relations and "edge_type" not in source:
            raise ValueError("--relations needs --triples or --type-column")
        if self.features:
            source.x, target.x = map(io.read_features, self.features, graphs)
        if self.node_types:
            source.node_type, target.node_type = shared_codes(*map(io.read_labels, self.node_types, graphs))
        if self.prior:
            settings["prior"], notes["prior"] = file_prior(self.prior, source, target, self.evalues)
            say(f"Prior: {notes['prior']}")
        start = tuple(map(io.read_features, self.embeddings, graphs)) if self.embeddings else self.start
        settings |= {"forbidden": self.forbidden, "allowed": self.allowed}
        result = align_aloud(source, target, say, anchors=self.anchors, start=start, **settings)
        self._write(replace(result, settings=result.settings | notes), graphs, settings.get("prior"), say)

    def _settings(self) -> dict[str, Any]:
        if self.start and self.embeddings:
            raise ValueError("--start and --embeddings are both a place to start from: give one")
        if self.evalues is not None and not self.prior:
            raise ValueError("--evalues and --no-evalues need --prior")
        if self.soft_anchors and not self.anchors:
            raise ValueError("--soft-anchors needs --anchors")
        settings: dict[str, Any] = {"soft_anchors": True} if self.soft_anchors else {}
        settings |= {} if self.effort is None else {"effort": self.effort}
        settings |= {} if self.one_to_one else {"one_to_one": False}
        if self.network and not self.one_to_one:
            raise ValueError("--network needs a one-to-one alignment")
        if settings and not self.method.startswith("edna"):
            raise ValueError(
                f"--effort, --soft-anchors and --many-to-one are settings of EDNA, not of {self.method}"
            )
        if self.alpha is not None and not self.prior and self.method.startswith("edna"):
            raise ValueError("--alpha needs --prior")
        settings |= {} if self.alpha is None else {"alpha": self.alpha}
        shared = {"method": self.method, "seed": self.seed, "min_confidence": self.min_confidence}
        return settings | shared | {"device": check_device("--device", self.device)}

    def _write(self, result: Alignment, graphs: tuple[Data, Data], prior: Any, say: Say) -> None:
        io.write_table(result.to_dataframe(), self.output)
        if self.save:
            result.save(self.save)
        if self.candidates:
            io.write_table(result.to_dataframe(self.top_k), self.candidates)
        if self.network:
            io.write_network(merged_network(result, *graphs), self.network)
        if self.report:
            from pyg_edna.viz import write_report  # matplotlib is slow to import

            write_report(result, *graphs, self.report)
        if self.predictions:
            io.write_table(predict_edges(result, *graphs), self.predictions)
        if self.modules:
            io.write_table(conserved_modules(result, *graphs, prior), self.modules)
        if self.relations:
            io.write_table(relation_map(result, *graphs), self.relations)
        if self.clusters:
            io.write_table(
                io.clusters_table(result.levels or cluster_levels(result, *graphs), *graphs), self.clusters
            )
        say("Wrote " + ", ".join(str(path) for path, _ in self.outputs))
