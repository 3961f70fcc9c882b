"""The back end's public interface: clients, devices, buffers and executables."""

from jaxlib.client import Client as Client
from jaxlib.client import make_cpu_client as make_cpu_client
from jaxlib.client import make_gpu_client as make_gpu_client
from jaxlib.client import make_interpreter_client as make_interpreter_client
from jaxlib.client import make_tpu_client as make_tpu_client
from jaxlib.device import Device as Device
from jaxlib.executable import Executable as Executable
from jaxlib.runtime.native import Buffer as Buffer
from jaxlib.runtime.native import XlaRuntimeError as XlaRuntimeError
from jaxlib.xla.compile_options import CompileOptions as CompileOptions
from jaxlib.xla.compile_options import DeviceAssignment as DeviceAssignment
