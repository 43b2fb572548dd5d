"""A graph attention layer (Veličković and others, Graph Attention Networks, 2018) that finds a graph's communities.

No message is stored for any edge, in the forward pass or in the backward pass that is derived from it.
"""

import torch
from torch import Tensor

import upsweep as up


def attend(
    x: Tensor, as_source: Tensor, as_target: Tensor, sources: Tensor, targets: Tensor, offsets: Tensor
) -> Tensor:
    """x is (node, head, feature), and the scores are (node, head). The edges are sorted by their targets."""
    ends = up.gathered(as_source, sources), up.gathered(as_target, targets)
    weights = up.softmax(up.map(lambda s, t: up.where(s + t > 0, s + t, 0.2 * (s + t)), *ends), offsets=offsets)
    return up.reduce(up.map(lambda w, row: w * row, weights[..., None], up.gathered(x, sources)), offsets=offsets)


class GraphAttention(torch.nn.Module):
    def __init__(self, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        self.into = torch.nn.Linear(inputs, heads * width)
        self.scorers = torch.nn.Parameter(torch.randn(2, 1, heads, width) / width)

    def forward(self, x: Tensor, *graph: Tensor) -> Tensor:
        x = self.into(x).unflatten(1, self.scorers.shape[2:])
        return attend(x, *(x * self.scorers).sum(-1), *graph).mean(1)


def main() -> None:
    torch.manual_seed(0)
    nodes, communities = 1000, 4
    labels = torch.arange(nodes) % communities
    # A node's own features say little of its community, but most of its neighbours are in it.
    features = torch.nn.functional.one_hot(labels) + 1.5 * torch.randn(nodes, communities)
    targets, sources = (torch.rand(nodes, nodes) < torch.where(labels == labels[:, None], 0.1, 0.003)).nonzero().T
    graph = sources, targets, up.searchsorted(targets, range(nodes + 1))

    layer = GraphAttention(communities, 2, communities)
    optimiser = torch.optim.Adam(layer.parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(layer(features, *graph)[:500], labels[:500]).backward()
        optimiser.step()
    for name, scores in {"by its own features": features, "with attention": layer(features, *graph)}.items():
        print(f"{name}: {(scores.argmax(1) == labels)[500:].float().mean():.0%} of the other nodes are right")


if __name__ == "__main__":
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        main()
