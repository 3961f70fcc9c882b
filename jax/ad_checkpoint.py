"""Trades computation for memory in reverse mode."""

from jax._src.higher_order.remat.policies import checkpoint_name as checkpoint_name
from jax._src.higher_order.remat.policies import (
    checkpoint_policies as checkpoint_policies,
)
from jax._src.transforms.checkpointing import checkpoint as checkpoint
from jax._src.transforms.checkpointing import (
    print_saved_residuals as print_saved_residuals,
)
from jax._src.transforms.checkpointing import remat as remat
