"""The ``pyg-edna`` command."""

from pyg_edna.cli.commands import main

__all__ = ["main"]
