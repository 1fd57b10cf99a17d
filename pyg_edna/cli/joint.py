"""``pyg-edna joint`` and ``halves``: several networks, or the two sides of one, from files to files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from pyg_edna import io
from pyg_edna.analysis import consensus_network
from pyg_edna.cli.graphs import Reading
from pyg_edna.cli.messages import Say, align_aloud, progress_bar
from pyg_edna.data import JointAlignment, archive
from pyg_edna.data.alignment import SURE
from pyg_edna.data.checks import check_device
from pyg_edna.io.convert import shared_codes
from pyg_edna.io.priors import file_prior
from pyg_edna.io.write import check_outputs, check_table
from pyg_edna.joint import align_halves, align_jointly
from pyg_edna.joint.api import by_name

PairFiles = tuple[tuple[str, str, Path], ...]


@dataclass(frozen=True)
class _Common(Reading):
    output: Path
    report: Path | None
    save: Path | None
    evalues: bool | None
    min_confidence: float
    effort: float | None
    seed: int
    device: str

    def _settings(self, has_prior: bool) -> dict[str, Any]:
        if self.evalues is not None and not has_prior:
            raise ValueError("--evalues and --no-evalues need --prior")
        shared = {"seed": self.seed, "min_confidence": self.min_confidence}
        shared |= {} if self.effort is None else {"effort": self.effort}
        return shared | {"device": check_device("--device", self.device)}

    def _outputs(self, *others: tuple[Path | None, str | None]) -> list[tuple[Path, str | None]]:
        every = (self.output, None), *others, (self.save, archive.SUFFIX), (self.report, ".html")
        return [(path, suffix) for path, suffix in every if path]

    def _read(self, files: dict[str, Path], tables: Iterable[Path | None], say: Say) -> list[Data]:
        graphs = self.read_all(files, say)
        names = [name for graph in graphs for name in graph.node_names]
        for path in filter(None, tables):
            check_table(path, num_rows=len(names), names=names)
        return graphs


@dataclass(frozen=True)
class JointJob(_Common):
    graphs: tuple[Path, ...]
    wide: Path | None
    network: Path | None
    one_to_one: bool
    anchors: PairFiles
    prior: PairFiles
    forbidden: PairFiles
    allowed: PairFiles
    features: tuple[Path, ...]
    node_types: tuple[Path, ...]
    ray: str | None

    def run(self, say: Say) -> None:
        if len({path.resolve() for path in self.graphs}) < len(self.graphs):
            raise ValueError("GRAPHS names one file twice")
        files = {str(name): path for name, path in by_name(self.graphs).items()}
        settings, outputs = (
            self._settings(bool(self.prior)),
            self._outputs((self.wide, None), (self.network, ".graphml")),
        )
        given = {what: self._keyed(what, files) for what in ("anchors", "prior", "forbidden", "allowed")}
        for option, paths in ("--features", self.features), ("--node-types", self.node_types):
            if paths and len(paths) != len(files):
                raise ValueError(
                    f"{option} is needed once for each of the {len(files)} graphs, in their order"
                )
        pair_files = [path for own in given.values() for path in own.values()]
        check_outputs(outputs, [*self.graphs, *self.features, *self.node_types, *pair_files])

        graphs = dict(zip(files, self._read(files, [self.output, self.wide], say), strict=True))
        for graph, path in zip(graphs.values(), self.features, strict=False):
            graph.x = io.read_features(path, graph)
        if self.node_types:
            codes = shared_codes(*map(io.read_labels, self.node_types, graphs.values()))
            for graph, own in zip(graphs.values(), codes, strict=True):
                graph.node_type = own
        priors = {}
        for (first, second), path in given.pop("prior").items():
            priors[first, second], summary = file_prior(path, graphs[first], graphs[second], self.evalues)
            say(f"Prior of {first} and {second}: {summary}")
        settings |= given | {"one_to_one": self.one_to_one, "ray": self.ray == "local" or self.ray or False}
        with progress_bar() as show:
            joint = align_jointly(graphs, priors, progress=show, **settings).to("cpu")
        _tell(joint, say)
        self._write(joint, graphs)
        say("Wrote " + ", ".join(str(path) for path, _ in outputs))

    def _keyed(self, option: str, files: dict[str, Path]) -> dict[tuple[str, str], Path]:
        """A graph is named by its file, or by its place from 1."""
        names = {str(place): name for place, name in enumerate(files, 1)}
        names |= {key: name for name, path in files.items() for key in (name, str(path), str(path.resolve()))}
        found = {}
        for *ends, path in getattr(self, option):
            keys = [names.get(end) or names.get(str(Path(end).resolve())) for end in ends]
            if not (keys[0] and keys[1]):
                raise ValueError(f"--{option} names {ends[keys.index(None)]}, which is not one of GRAPHS")
            if (keys[0], keys[1]) in found:
                raise ValueError(f"--{option} is given twice for {ends[0]} and {ends[1]}")
            found[keys[0], keys[1]] = path
        return found

    def _write(self, joint: JointAlignment, graphs: dict[Any, Data]) -> None:
        io.write_table(joint.to_dataframe(), self.output)
        if self.wide:
            io.write_table(joint.to_dataframe(wide=True), self.wide)
        if self.network:
            io.write_network(consensus_network(joint, graphs), self.network)
        if self.save:
            joint.save(self.save)
        if self.report:
            from pyg_edna.viz import write_joint_report  # matplotlib is slow to import

            write_joint_report(joint, graphs, self.report)


@dataclass(frozen=True)
class HalvesJob(_Common):
    graph: Path
    sides: Path
    anchors: Path | None
    prior: Path | None
    features: Path | None
    node_types: Path | None

    def run(self, say: Say) -> None:
        settings, outputs = self._settings(bool(self.prior)), self._outputs()
        check_outputs(
            outputs,
            filter(None, [self.graph, self.sides, self.anchors, self.prior, self.features, self.node_types]),
        )
        (graph,) = self._read({"Graph": self.graph}, [self.output], say)
        side, notes = io.read_labels(self.sides, graph), {}
        if self.features:
            graph.x = io.read_features(self.features, graph)
        if self.node_types:
            (graph.node_type,) = shared_codes(io.read_labels(self.node_types, graph))
        if self.prior:
            settings["prior"], notes["prior"] = file_prior(self.prior, graph, graph, self.evalues)
            say(f"Prior: {notes['prior']}")

        def halves(graph: Data, _: Data, **arguments: Any) -> Any:
            return align_halves(graph, side, self.anchors, **arguments)

        result = align_aloud(graph, graph, say, halves, **settings)
        result = replace(result, settings=result.settings | notes)
        io.write_table(result.to_dataframe(), self.output)
        if self.save:
            result.save(self.save)
        if self.report:
            from pyg_edna.viz import write_report  # matplotlib is slow to import

            write_report(result, graph, graph, self.report)
        say("Wrote " + ", ".join(str(path) for path, _ in outputs))


def _tell(joint: JointAlignment, say: Say) -> None:
    for title, text in joint.summary().items():
        say(f"{title}: {text}")
    grouped, sure = (
        sum(int((own > bar).sum()) for own in each)
        for each, bar in ((joint.groups, -1), (joint.confidence, SURE))
    )
    say(
        f"Grouped: {grouped:,} of {sum(map(len, joint.groups)):,} nodes in {joint.num_groups:,} groups, "
        f"{sure:,} with confidence over {SURE}"
    )
    if max(joint.kin) >= 0:
        say(f"Verdict: {'the other' if joint.unrelated else 'the'} graphs align better than chance")
    else:
        say("Verdict: NO BETTER THAN CHANCE. No two of the graphs are related")
