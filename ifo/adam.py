"""Adam for the small networks.

It is torch's own fused step without `torch.optim.Adam`, whose constructor imports the compiler: 1.6 s of every run.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        self.parameters, self.rate = list(parameters), rate
        self.state = {
            "step": [parameter.new_zeros(()) for parameter in self.parameters],
            "exp_avg": [torch.zeros_like(parameter) for parameter in self.parameters],
            "exp_avg_sq": [torch.zeros_like(parameter) for parameter in self.parameters],
        }

    def descend(self, loss: Tensor, rate_share: float = 1.0) -> None:
        gradients = [part.contiguous() for part in torch.autograd.grad(loss, self.parameters, materialize_grads=True)]
        steps, means, squares = self.state.values()
        with torch.no_grad():
            adam(
                list(self.parameters), gradients, means, squares, [], steps, fused=True, lr=self.rate * rate_share,
                beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
