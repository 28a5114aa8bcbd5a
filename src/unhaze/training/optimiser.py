"""The optimiser: Muon for the hidden weight matrices, Adam for the rest.

`torch.optim.Muon` takes neither convolution kernels nor a learning rate that lives on the GPU,
which a captured CUDA graph needs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05


class Optimiser:
    def __init__(self, network: nn.Module, *, muon: bool) -> None:
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        device = self.parameters[0].device
        self.learning_rate = torch.zeros((), device=device)
        self.failures = torch.zeros((), device=device)  # parts of batches with NaN gradients
        # Matrices of one shape are stacked, and updated by one set of kernels.
        self.stacks: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        others: list[nn.Parameter] = []
        for parameter in self.parameters:
            is_hidden = parameter.ndim > 1 and min(parameter.shape[:2]) >= 16
            (self.stacks[parameter.shape] if muon and is_hidden else others).append(parameter)
        self.momenta = [
            torch.zeros(len(stack), *shape, device=device).flatten(2)
            for shape, stack in self.stacks.items()
        ]
        self.adam = torch.optim.Adam(
            others, self.learning_rate, fused=True, capturable=device.type == "cuda"
        )
        for parameter in others:
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.adam.state[parameter] = {"step": torch.zeros((), device=device), **moments}

    def state(self) -> dict[str, Tensor]:
        """The live tensors: save them to checkpoint, and copy into them to resume."""
        tensors = {f"muon.{index}": momentum for index, momentum in enumerate(self.momenta)}
        for index, moments in enumerate(self.adam.state.values()):
            tensors |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return tensors

    def step(
        self, losses: Iterable[Tensor], add_up: Callable[[Tensor], Tensor] = lambda own: own
    ) -> Tensor:
        """Descend the sum of `losses`, and return it. `add_up` sums over the processes."""
        total = self.learning_rate.new_zeros(1 + sum(p.numel() for p in self.parameters))
        for loss in losses:
            gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
            part = torch.cat([x.flatten() for x in (loss.detach(), *gradients)])
            # One bad batch must not end a long run, so it is left out, and counted.
            is_finite = part.sum().isfinite()
            total += torch.where(is_finite, part, 0)
            self.failures += ~is_finite
        flat = add_up(total)[1:]
        flat /= flat.norm().clamp(min=1)
        for parameter, part in zip(
            self.parameters, flat.split([p.numel() for p in self.parameters]), strict=True
        ):
            parameter.grad = part.view_as(parameter)
        self.adam.step()
        self._muon_step()
        return total[0]

    @torch.no_grad()
    def _muon_step(self) -> None:
        for stack, momentum in zip(self.stacks.values(), self.momenta, strict=True):
            gradient = torch.stack([p.grad for p in stack if p.grad is not None]).flatten(2)
            momentum.lerp_(gradient, 1 - MOMENTUM)
            # This factor gives the update Adam's typical size, so that one rate serves both.
            update = _orthogonalise(gradient.lerp(momentum, MOMENTUM)) * (
                0.2 * max(gradient.shape[1:]) ** 0.5
            )
            update = (
                update + WEIGHT_DECAY * torch.stack(list(stack)).flatten(2)
            ) * self.learning_rate
            for parameter, change in zip(stack, update, strict=True):
                parameter.sub_(change.view_as(parameter))


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, with the coefficients of Jordan et al. (2024)."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
