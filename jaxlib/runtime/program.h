// Loaded machine code, with the types of its arguments and results.

#ifndef JAXLIB_RUNTIME_PROGRAM_H_
#define JAXLIB_RUNTIME_PROGRAM_H_

#include <cstdint>
#include <span>
#include <vector>

#include "jaxlib/runtime/abi.h"
#include "jaxlib/runtime/memory.h"
#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/tensor.h"

namespace jaxlib {

// Immutable once built. Any number of threads may run it at once.
struct Program {
  // Allocates the results and the scratch memory, and calls `entry` without the
  // GIL. Checks the arguments' sizes alone, which is what memory safety needs.
  std::vector<Memory> Run(std::span<const Memory> arguments) const;

  // Runs on a Python sequence of `Buffer`s, whose types it checks, and returns
  // a list of them.
  Ref Execute(PyObject* buffers) const;

  ProgramEntry entry = nullptr;
  std::vector<TensorType> argument_types;
  std::vector<TensorType> result_types;
  std::vector<Memory> constants;
  int64_t scratch_bytes = 0;
  Ref device;
  Ref keepalive;
};

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_PROGRAM_H_
