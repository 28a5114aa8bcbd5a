"""The processes that train one network together, as `torchrun` starts them. Often just one."""

import atexit
import os
from datetime import timedelta

import torch

# Optimisers import this later, when its default arguments would keep the process group alive.
# The group's threads would then outlast Python, and now and then abort the process.
import torch.distributed.nn
from torch import Tensor, distributed


class ProcessGroup:
    def __init__(self) -> None:
        self.rank, self.size = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
        self.leads = self.rank == 0
        self.device = torch.device("cpu")
        if torch.cuda.is_available():
            self.device = torch.device("cuda", int(os.getenv("LOCAL_RANK", "0")))
            torch.cuda.set_device(self.device)
        if self.size > 1 and not distributed.is_initialized():
            # The others wait while the leader prepares the corpus, which can take hours.
            backend = distributed.get_default_backend_for_device(self.device)
            distributed.init_process_group(backend, timeout=timedelta(days=1))
            atexit.register(distributed.destroy_process_group)

    def add_up(self, values: Tensor) -> Tensor:
        """The sum over all processes, in place."""
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def follow(self, decision: bool = True) -> bool:
        """The leader's decision, once it has made it."""
        if self.size == 1:
            return decision
        return bool(self.add_up(torch.tensor(int(decision and self.leads), device=self.device)))
