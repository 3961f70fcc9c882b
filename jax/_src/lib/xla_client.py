"""jaxlib's clients, devices and executables."""

from jax._src.lib import version_check as version_check
from jaxlib.xla_client import Buffer as Buffer
from jaxlib.xla_client import Client as Client
from jaxlib.xla_client import CompileOptions as CompileOptions
from jaxlib.xla_client import Device as Device
from jaxlib.xla_client import DeviceAssignment as DeviceAssignment
from jaxlib.xla_client import Executable as Executable
from jaxlib.xla_client import XlaRuntimeError as XlaRuntimeError
from jaxlib.xla_client import make_cpu_client as make_cpu_client
from jaxlib.xla_client import make_gpu_client as make_gpu_client
from jaxlib.xla_client import make_interpreter_client as make_interpreter_client
from jaxlib.xla_client import make_tpu_client as make_tpu_client
