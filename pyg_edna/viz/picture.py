"""Figures that need no pyplot, and so leave its global state alone."""

from io import BytesIO

from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2166ac", "#e08214", "#a6a6a6"  # distinct to the colour-blind too


class Picture(Figure):
    """A matplotlib figure that a notebook shows as it is."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=90, layout="constrained")

    def encoded(self, form: str) -> bytes:
        self.savefig(buffer := BytesIO(), format=form)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png")
