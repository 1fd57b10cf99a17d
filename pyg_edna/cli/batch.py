"""``pyg-edna batch``: a manifest's rows as jobs."""

import warnings
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from pyg_edna.cli.job import Job
from pyg_edna.data.checks import check_keys
from pyg_edna.distributed.workers import Workers
from pyg_edna.io.table import Table
from pyg_edna.runtime.ledger import Ledger, stamps

REQUIRED = ("source", "target", "output")
LEDGER = ".pyg-edna-done"  # beside each output


def run_batch(align: click.Command, manifest: Path, ray: str | None, cpus: int, gpus: float) -> None:
    workers = Workers(ray == "local" or ray or False, cpus, gpus)
    rows = _rows(manifest, align)
    jobs = {
        number: _job(align, ({"device": "cuda"} if gpus else {}) | row) for number, row in enumerate(rows, 1)
    }
    _refuse_clashes(jobs, manifest, rows, align)
    failed = {number: job for number, job in jobs.items() if isinstance(job, Exception)}
    todo = [(number, job) for number, job in jobs.items() if isinstance(job, Job) and not _is_done(job)]
    click.echo(f"{len(jobs):,} pairs, of which {len(jobs) - len(failed) - len(todo):,} are already done")
    with closing(workers.run(partial(_run, job) for _, job in todo)) as outcomes:
        for place, outcome in outcomes:
            if isinstance(outcome, Exception):
                failed[todo[place][0]] = outcome
                outcome = f"FAILED: {outcome}"
            click.echo(f"\nPair {todo[place][0]}\n{outcome}")
    if failed:
        causes = "".join(f"\n  pair {number}: {failed[number]}" for number in sorted(failed))
        raise ValueError(f"{len(failed):,} of {len(jobs):,} pairs failed, and the others are done:{causes}")


def _rows(manifest: Path, align: click.Command) -> list[dict[str, Any]]:
    """The cells that are filled, by parameter, with paths made absolute for workers elsewhere."""
    table, parameters = Table.read(manifest), {str(parameter.name): parameter for parameter in align.params}
    titles = [title.lower().lstrip("-").replace("-", "_") for title in table.first]
    if not set(REQUIRED) <= set(titles) or len(set(titles)) < len(titles):
        raise ValueError(
            f"{manifest} needs the titles {', '.join(REQUIRED)} once each, but has {table.first}"
        )
    check_keys(f"{manifest}: column", titles, parameters)

    def value(parameter: click.Parameter, cell: str) -> Any:
        if not isinstance(parameter.type, click.Path):
            return cell
        paths = [(manifest.parent / part.strip()).absolute() for part in cell.split("|", parameter.nargs - 1)]
        return paths if parameter.nargs > 1 else paths[0]

    return [
        {title: value(parameters[title], cell) for title, cell in zip(titles, row, strict=True) if cell}
        for row in table.body().cells.to_numpy()
    ]


def _job(align: click.Command, row: dict[str, Any]) -> Job | Exception:
    """The row as the defaults of ``align``, which then checks it as it would its options."""
    try:
        return Job(**align.make_context("align", [], default_map=row).params)
    except click.UsageError as error:
        return ValueError(error.format_message())


def _refuse_clashes(
    jobs: dict[int, Job | Exception], manifest: Path, rows: list[dict[str, Any]], align: click.Command
) -> None:
    """No output may be another's, or any row's input, even that of a row that is at fault."""
    is_input = {p.name for p in align.params if isinstance(p.type, click.Path) and p.type.exists}
    cells = [cell for row in rows for title, cell in row.items() if title in is_input]
    taken = {
        path.resolve() for cell in [manifest, *cells] for path in (cell if isinstance(cell, list) else [cell])
    }
    for number, job in jobs.items():
        outputs = [path.resolve() for path, _ in job.outputs] if isinstance(job, Job) else []
        if clashes := taken.intersection(outputs):
            jobs[number] = ValueError(f"{clashes.pop()} would replace an input or another output")
        taken.update(outputs)


def _is_done(job: Job) -> bool:
    return bool(_ledger(job).get(asdict(job), job.inputs + [path for path, _ in job.outputs]))


def _ledger(job: Job) -> Ledger:
    return Ledger(job.output.parent / LEDGER)


def _run(job: Job) -> str:
    """Do the job, and return what it said."""
    inputs, outputs, said = stamps(job.inputs), [path for path, _ in job.outputs], list[str]()
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: said.append(f"Warning: {message}")
        job.run(said.append)
    _ledger(job).put(asdict(job), inputs + stamps(outputs), True)
    return "\n".join(said)
