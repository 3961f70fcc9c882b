"""Random numbers as pure functions of explicit keys."""

from jax._src.random.keys import PRNGKey as PRNGKey
from jax._src.random.keys import fold_in as fold_in
from jax._src.random.keys import key as key
from jax._src.random.keys import key_data as key_data
from jax._src.random.keys import key_impl as key_impl
from jax._src.random.keys import split as split
from jax._src.random.keys import wrap_key_data as wrap_key_data
from jax._src.random.samplers import bernoulli as bernoulli
from jax._src.random.samplers import bits as bits
from jax._src.random.samplers import normal as normal
from jax._src.random.samplers import randint as randint
from jax._src.random.samplers import uniform as uniform
