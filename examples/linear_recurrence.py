"""h[t] = a[t] * h[t - 1] + b[t] along the last axis, as a PyTorch function with a gradient.

Forward and backward are one scan each. The gradient obeys the same kind of recurrence, from the end.
"""

from typing import Any

import torch

import upsweep as up


class LinearRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        h = up.linear_recurrence(a, b, axis=-1)
        ctx.save_for_backward(a, h)
        return h

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dh: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        a, h = ctx.saved_tensors
        # db[t] = a[t + 1] * db[t + 1] + dh[t], and da[t] = db[t] * h[t - 1].
        db = up.linear_recurrence(torch.nn.functional.pad(a, (-1, 1)), dh, axis=-1, reverse=True)
        return db * torch.nn.functional.pad(h, (1, -1)), db


if __name__ == "__main__":
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    a, b = (torch.rand(3, 20, dtype=torch.float64, device=device, requires_grad=True) for _ in range(2))
    torch.autograd.gradcheck(LinearRecurrence.apply, (a, b))
    print(f"on {device}, the gradient matches finite differences")
