"""Plots of an alignment, and the page that gathers them."""

from pyg_edna.viz.charts import plot_confidence, plot_evolution
from pyg_edna.viz.joint_report import write_joint_report
from pyg_edna.viz.networks import plot_core, plot_levels
from pyg_edna.viz.report import write_report

__all__ = [
    "plot_confidence",
    "plot_core",
    "plot_evolution",
    "plot_levels",
    "write_joint_report",
    "write_report",
]
