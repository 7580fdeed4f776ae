"""One training step for both networks together. The scan's mistakes are the verifier's negatives."""

from collections.abc import Callable

import torch
from torch import nn

from training.batching import Batching
from training.muon import Muon
from training.scan_loss import ScanLoss
from training.store import Store
from training.verifier_loss import VerifierLoss
from training.views import ViewSampler

LOSS_WEIGHTS = {"scan score": 2.0, "scan box": 0.7, "verifier score": 1.5, "verifier box": 1.0, "landmarks": 3.0}


def rate_share(step: int, steps: int) -> float:
    """The share of the full learning rate: it warms up, holds for the first quarter, then falls to nearly nothing."""
    return min((step + 10) / 300, 1, 0.005 + (1 - step / steps) / 0.75)


class Trainer:
    def __init__(self, networks: nn.ModuleDict, store: Store, batching: Batching) -> None:
        self._networks = networks.to(batching.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._batching, self._sample = batching, ViewSampler(store, batching)
        self._scan, self._scan_loss = batching.fused(networks["scan"]), ScanLoss(batching)
        self._verifier_loss = VerifierLoss(batching.fused(networks["verifier"]), batching)
        # Tensors that are changed in place, because a CUDA graph would freeze a Python number.
        self._rate = torch.tensor(1e-5, device=batching.device)
        self._loss_sums = torch.zeros(len(LOSS_WEIGHTS), device=batching.device)
        inner: list[torch.Tensor] = []
        outer: list[torch.Tensor] = []
        for weight in networks.parameters():
            (inner if weight.dim() > 1 and min(weight.shape[:2]) >= 16 else outer).append(weight)
        self._muon = Muon(inner, self._rate)
        self._adam = torch.optim.AdamW(
            outer, lr=self._rate, betas=(0.9, 0.98), weight_decay=0.002, fused=True, capturable=batching.on_gpu
        )
        self._run = self._capture() if batching.on_gpu else self._step_afresh

    def train(self, rates: list[float]) -> dict[str, float]:
        """Take a step at each learning rate, and give the mean losses."""
        self._loss_sums.zero_()
        for rate in rates:
            self._rate.fill_(rate)
            self._run()
        return dict(zip(LOSS_WEIGHTS, (self._loss_sums / len(rates)).tolist(), strict=True))

    def _step(self) -> None:
        views = self._sample()
        with self._batching.autocast():
            maps = self._scan(views.luma, views.chroma)
        scanned = self._scan_loss(maps, views)
        losses = scanned.score_loss, scanned.box_loss, *self._verifier_loss(views, scanned)
        weighted = [weight * loss for weight, loss in zip(LOSS_WEIGHTS.values(), losses, strict=True)]
        torch.autograd.backward(torch.stack(weighted).sum())
        nn.utils.clip_grad_norm_(self._networks.parameters(), 10.0)
        self._adam.step()
        self._muon.step()
        self._loss_sums += torch.stack(losses).detach()

    def _step_afresh(self) -> None:
        self._networks.zero_grad()
        self._step()

    def _capture(self) -> Callable[[], None]:
        """Record the step as a CUDA graph. The networks are so small that launching kernels is otherwise the cost."""
        torch.backends.cudnn.benchmark = True
        # Compiling and allocating must be over before the capture, and be done on a stream of their own.
        warm_up = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            for _ in range(4):
                self._step_afresh()
        torch.cuda.current_stream().wait_stream(warm_up)
        self._networks.zero_grad()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self._step()
        return graph.replay
