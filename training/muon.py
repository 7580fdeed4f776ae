"""Muon, the optimiser of the inner layers: momentum, made orthogonal by Newton-Schulz steps."""

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.04


class Muon:
    """Pads all the layers into one batch of matrices, which a GPU handles in a few kernels."""

    def __init__(self, weights: list[Tensor], rate: Tensor) -> None:
        self._weights, self._rate = weights, rate
        self._momenta = [torch.zeros_like(weight) for weight in weights]
        self._shape = len(weights), max(map(len, weights)), max(weight[0].numel() for weight in weights)

    @torch.no_grad()
    def step(self) -> None:
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        torch._foreach_lerp_(self._momenta, gradients, 1 - MOMENTUM)
        matrices = torch.zeros(self._shape, device=self._rate.device)
        slots = [
            matrix[: len(weight), : weight[0].numel()].unflatten(1, weight.shape[1:])
            for matrix, weight in zip(matrices, self._weights, strict=True)
        ]
        for slot, update in zip(slots, torch._foreach_lerp(gradients, self._momenta, MOMENTUM), strict=True):
            slot.copy_(update)
        if matrices.is_cuda:
            matrices.copy_(_orthogonal(matrices, torch.bfloat16) * self._rate)
        else:
            # A processor would spend most of its time on the padding.
            for slot in slots:
                slot.copy_(_orthogonal(slot.flatten(1), torch.float32).view(slot.shape) * self._rate)
        torch._foreach_mul_(self._weights, 1 - WEIGHT_DECAY * self._rate)
        for weight, slot in zip(self._weights, slots, strict=True):
            # This scale makes a step about as large as AdamW's at the same rate.
            weight.sub_(slot, alpha=0.2 * max(len(weight), weight[0].numel()) ** 0.5)


def _orthogonal(matrices: Tensor, precision: torch.dtype) -> Tensor:
    x = (matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-9)).to(precision)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
