// How to get from the leaves of a call to its result without running Python
// code. `FastPath` in native.pyi describes the fields.

#ifndef JAXLIB_RUNTIME_FAST_PATH_H_
#define JAXLIB_RUNTIME_FAST_PATH_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "jaxlib/runtime/program.h"
#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/tensor.h"

namespace jaxlib {

// Inputs are numbered with the constants first and the call's leaves after.
struct FastPath {
  struct Output {
    Ref aval;
    // The input that it repeats; otherwise it is the program's next result.
    std::optional<size_t> forwarded_input;
  };

  // Raises `ValueError` unless the fields agree with one another.
  void Validate() const;

  // Raises `ValueError` unless a call with this many leaves has every input.
  void ValidateLeafCount(size_t count) const;

  // The result of the call, or null if a Python int does not fit its dtype or a
  // donated array is deleted or passed twice.
  // Leaves must be of the kinds that `CallSignature` accepts.
  Ref Call(std::span<const Ref> leaves) const;

  int Traverse(visitproc visit, void* arg) const;

  std::shared_ptr<const Program> program;  // May be null.
  std::vector<Tensor> constants;
  std::vector<size_t> kept_inputs;
  std::vector<size_t> donated_leaves;
  std::vector<Output> outputs;
  Ref out_tree;
  Ref array_type;
  Ref device;
  bool committed = false;
};

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_FAST_PATH_H_
