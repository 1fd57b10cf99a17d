"""Heat diffusion with one learnable duration per step."""

from collections.abc import Callable
from typing import Final, Literal

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptTensor
from torch_geometric.utils import is_sparse, to_edge_index

from pyg_edna.data.checks import check_choice, check_count, check_index, check_length
from pyg_edna.runtime.threads import share
from pyg_edna.sparse.blocks import block_size
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.segments import segment_sum

INITIAL_TAU = 0.5  # half the heat stays: the longest step that cannot oscillate on a normalised Laplacian
SOURCE_TAU, INITIAL_SOURCE = 0.8, 0.1  # as in APPNP, whose self-loops keep about a fifth of the heat

Operator = Callable[[Tensor], Tensor]


class HeatDiffusion(MessagePassing):
    r"""The diffusion of "Learning Heat Diffusion for Network Alignment" (Qu et al.).

    Each step is linear, :math:`X \leftarrow X - \tau_t L X`, or, with ``activation="sigmoid"``,
    :math:`X \leftarrow X + \sigma(\tau_t L X)`. That with ``normalization=None`` is the paper's
    Eq. 4 as printed, in which a *negative* τ smooths. ``A[i, j]`` is the weight of the edge from
    ``j`` to ``i``, and ``D`` holds its row sums. A node without incoming edges has a zero row in ``L``.

    Args:
        num_steps: The number of steps, each with its own τ in :attr:`tau`.
        normalization: ``L`` is ``D - A`` for ``None``, ``D^-1/2 (D - A) D^-1/2`` for ``"sym"`` and
            ``D^-1 (D - A)`` for ``"rw"``.
        activation: ``None`` or ``"sigmoid"``.
        unit_rows: Whether to scale each row of the output to length 1.
        channels: If given, each of that many channels has its own τ at each step.
        source: Whether the input keeps heating the graph. After each step :math:`X` then moves towards it
            by the share :math:`s_t` in :attr:`source`, which is learnt. With :math:`\tau = 1` that is APPNP.

    Shapes:
        ``x`` is ``[num_nodes, channels]``, and so is the output. ``edge_index`` is ``[2, num_edges]``
        or a sparse *transposed* adjacency, and ``edge_weight`` is ``[num_edges]``.
    """

    SUPPORTS_FUSED_EDGE_INDEX: Final[bool] = True

    def __init__(
        self,
        num_steps: int,
        normalization: Literal["sym", "rw"] | None = "sym",
        activation: Literal["sigmoid"] | None = None,
        unit_rows: bool = False,
        channels: int | None = None,
        source: bool = False,
    ) -> None:
        super().__init__(aggr="add")
        check_choice("normalization", normalization, ("sym", "rw", None))
        check_choice("activation", activation, ("sigmoid", None))
        self.num_steps = check_count("num_steps", num_steps)
        self.normalization, self.activation, self.unit_rows = normalization, activation, unit_rows
        self.channels = channels
        shape = (num_steps,) if channels is None else (num_steps, check_count("channels", channels))
        self.tau = torch.nn.Parameter(torch.empty(shape))
        if source and activation:
            raise ValueError("source needs linear steps: leave activation out")
        self.source = torch.nn.Parameter(torch.empty(num_steps)) if source else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        torch.nn.init.constant_(self.tau, -INITIAL_TAU if self.activation else INITIAL_TAU)
        if self.source is not None:
            torch.nn.init.constant_(self.tau, SOURCE_TAU)
            torch.nn.init.constant_(self.source, INITIAL_SOURCE)

    def forward(self, x: Tensor, edge_index: Adj, edge_weight: OptTensor = None) -> Tensor:
        if x.dim() != 2 or not x.is_floating_point() or self.channels not in (None, x.size(1)):
            width = self.channels or "channels"
            raise ValueError(f"x must be a float tensor [num_nodes, {width}], got {x.dtype} {list(x.shape)}")
        if is_sparse(edge_index):
            edge_index, value = to_edge_index(edge_index)
            edge_index, edge_weight = edge_index.flip(0), value if edge_weight is None else edge_weight
        if not torch.compiler.is_compiling():
            edge_index = check_index("edge_index", edge_index, len(x), len(x))
        if edge_weight is None:
            edge_weight = x.new_ones(edge_index.size(1))
        check_length("edge_weight", edge_weight, edge_index.size(1), "edge")
        return self.diffuse(
            x, self.laplacian(edge_index, edge_weight.to(x.dtype), len(x)), self.tau.to(x.dtype)
        )

    def diffuse(self, x: Tensor, laplacian: Operator, tau: Tensor) -> Tensor:
        """The output for any ``tau``, on a graph that :meth:`laplacian` has prepared."""
        return self._finish(self._steps(x, laplacian, tau))

    def population(self, x: Tensor, laplacian: Operator, rows: Tensor) -> Operator:
        """A function from many τ ``[size, num_steps]`` to the output of each ``[size, rows, channels]``.

        Linear steps make a polynomial in ``L``, so the graph is walked once, whatever the number
        of calls. Otherwise each call folds the population into the columns of the signal.
        """
        if self.activation:

            def folded(tau: Tensor) -> Tensor:
                out = self._steps(x.repeat(1, len(tau)), laplacian, tau.T.repeat_interleave(x.size(1), 1))
                return self._finish(out[rows].unflatten(1, (len(tau), -1)).transpose(0, 1))

            group = max(block_size(x) // x.numel(), 1)  # as many individuals as stay in the cache
            return lambda tau: torch.cat(share(folded, tau.split(group)))

        powers = [x[rows]]
        for _ in range(self.num_steps):
            powers.append((x := laplacian(x))[rows])
        basis = torch.stack(powers)

        def polynomial(tau: Tensor) -> Tensor:
            coefficients = torch.eye(1, len(basis), device=tau.device, dtype=tau.dtype).expand(len(tau), -1)
            coefficients = self._steps(coefficients, lambda c: c.roll(1, 1), tau.T[:, :, None])
            return self._finish(torch.tensordot(coefficients, basis, 1))

        return polynomial

    def _steps(self, x: Tensor, laplacian: Operator, tau: Tensor) -> Tensor:
        first = x
        for number, duration in enumerate(tau):
            flow = laplacian(x)
            x = x + (duration * flow).sigmoid_() if self.activation else x.addcmul(duration, flow, value=-1)
            x = x if self.source is None else x.lerp(first, self.source[number].to(x))
        return x

    def _finish(self, x: Tensor) -> Tensor:
        return torch.nn.functional.normalize(x, dim=-1) if self.unit_rows else x

    def laplacian(self, edge_index: Tensor, weight: Tensor, n: int) -> Operator:
        """The product with ``L``, as message passing over the edges and one loop per node."""
        degree = segment_sum(weight, edge_index[1], n)
        edge_index = torch.cat([edge_index, torch.arange(n, device=weight.device).expand(2, -1)], 1)
        weight = torch.cat([-weight, degree])
        if self.normalization:
            scale = degree.where(degree > 0, 1).pow(-0.5) * (degree > 0)
            weight = (
                weight * scale[edge_index[1]] * scale[edge_index[0 if self.normalization == "sym" else 1]]
            )
        matrix = None
        if not torch.compiler.is_compiling():  # the compiler fuses gather and scatter by itself
            receiver, order = edge_index[1].sort(stable=True)
            sender, weight = edge_index[0][order], weight[order]
            matrix = Csr.from_sorted(receiver, sender, weight, (n, n))
            edge_index = EdgeIndex(torch.stack([sender, receiver]), sparse_size=(n, n), sort_order="col")
        # propagate_type: (x: Tensor, weight: Tensor, matrix: Csr | None)
        return lambda x: self.propagate(edge_index, x=x, weight=weight, matrix=matrix)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        return weight[:, None] * x_j

    def message_and_aggregate(self, edge_index: Adj, x: Tensor, matrix: Csr) -> Tensor:
        return matrix @ x

    def __repr__(self) -> str:
        return (
            f"HeatDiffusion({self.num_steps}, normalization={self.normalization!r}, "
            f"activation={self.activation!r}, unit_rows={self.unit_rows}, channels={self.channels}"
            f"{', source=True' * (self.source is not None)})"
        )
