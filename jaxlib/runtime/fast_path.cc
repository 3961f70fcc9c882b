#include "jaxlib/runtime/fast_path.h"

#include <algorithm>
#include <utility>

#include "jaxlib/runtime/array_base.h"
#include "jaxlib/runtime/buffer.h"
#include "jaxlib/runtime/host_transfer.h"
#include "jaxlib/runtime/memory.h"
#include "jaxlib/runtime/numpy_api.h"
#include "jaxlib/runtime/treedef.h"

namespace jaxlib {
namespace {

// The input's tensor, or null if it is a leaf that must be converted first.
const Tensor* ReadyInput(const FastPath& path, std::span<const Ref> leaves,
                         size_t index) {
  if (index < path.constants.size()) return &path.constants[index];
  auto* array = AsArray(leaves[index - path.constants.size()].get());
  return array ? &array->Buffer().LiveTensor() : nullptr;
}

std::optional<Tensor> ConvertInput(const FastPath& path,
                                   std::span<const Ref> leaves, size_t index,
                                   const ElementType& element) {
  PyObject* leaf = leaves[index - path.constants.size()].get();
  if (IsPlainNumpyValue(leaf)) return CopyFromNumpy(leaf, element);
  return CopyFromPythonScalar(leaf, element);
}

// The buffers that the call gives up; nothing if one cannot be given up.
std::optional<std::vector<const BufferObject*>> DonatedBuffers(
    const FastPath& path, std::span<const Ref> leaves) {
  std::vector<const BufferObject*> donated, all;
  if (path.donated_leaves.empty()) return donated;
  for (const Ref& leaf : leaves) {
    if (auto* array = AsArray(leaf.get())) all.push_back(&array->Buffer());
  }
  std::ranges::sort(all);
  for (size_t index : path.donated_leaves) {
    auto* array = AsArray(leaves[index].get());
    if (array == nullptr) continue;
    const BufferObject* buffer = &array->Buffer();
    if (!buffer->tensor.memory ||
        std::ranges::equal_range(all, buffer).size() > 1) {
      return std::nullopt;
    }
    donated.push_back(buffer);
  }
  return donated;
}

void CheckCount(const char* what, size_t expected, size_t actual) {
  if (expected == actual) return;
  Raise(PyExc_ValueError, "The fast path needs %zu %s, but has %zu.", expected,
        what, actual);
}

}  // namespace

void FastPath::Validate() const {
  if (!IsArrayType(array_type.get())) {
    Raise(PyExc_ValueError, "array_type must derive from ArrayBase, got %R.",
          array_type.get());
  }
  CheckCount("output avals", AsTree(out_tree.get()).num_leaves(),
             outputs.size());
  CheckCount("kept inputs", program ? program->argument_types.size() : 0,
             kept_inputs.size());
  CheckCount("outputs that are not forwarded",
             program ? program->result_types.size() : 0,
             std::ranges::count_if(outputs, [](const Output& output) {
               return !output.forwarded_input;
             }));
}

void FastPath::ValidateLeafCount(size_t count) const {
  auto check = [&](size_t index) {
    if (index < constants.size() + count) return;
    Raise(PyExc_ValueError,
          "The fast path reads input %zu, but the call has %zu constants and "
          "%zu leaves.",
          index, constants.size(), count);
  };
  for (size_t index : kept_inputs) check(index);
  for (size_t leaf : donated_leaves) check(constants.size() + leaf);
  for (const Output& output : outputs) {
    if (output.forwarded_input) check(*output.forwarded_input);
  }
}

Ref FastPath::Call(std::span<const Ref> leaves) const {
  auto wrap = [&](const Output& output, Tensor tensor, const Ref& place) {
    return NewArray(array_type.get(), output.aval,
                    NewBuffer(std::move(tensor), place), committed);
  };

  // Every conversion, and so every retreat to the slow path, precedes the run.
  auto donated = DonatedBuffers(*this, leaves);
  if (!donated) return {};
  std::vector<Ref> arrays(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].forwarded_input) continue;
    size_t index = *outputs[i].forwarded_input;
    std::optional<Tensor> tensor;
    if (const Tensor* ready = ReadyInput(*this, leaves, index)) {
      tensor = *ready;
    } else {
      Ref dtype = NumpyDType(outputs[i].aval.get());
      tensor =
          ConvertInput(*this, leaves, index, ElementType::From(dtype.get()));
    }
    if (!tensor) return {};
    arrays[i] = wrap(outputs[i], *std::move(tensor), device);
  }

  std::vector<Memory> arguments;
  if (program) {
    arguments.reserve(kept_inputs.size());
    for (size_t i = 0; i < kept_inputs.size(); ++i) {
      if (const Tensor* ready = ReadyInput(*this, leaves, kept_inputs[i])) {
        arguments.push_back(ready->memory);
        continue;
      }
      std::optional<Tensor> tensor = ConvertInput(
          *this, leaves, kept_inputs[i], program->argument_types[i].element);
      if (!tensor) return {};
      arguments.push_back(std::move(tensor->memory));
    }
  }
  for (const BufferObject* buffer : *donated) DeleteBuffer(*buffer);
  if (program) {
    std::vector<Memory> results = program->Run(std::move(arguments));
    for (size_t i = 0, next = 0; i < outputs.size(); ++i) {
      if (outputs[i].forwarded_input) continue;
      arrays[i] = wrap(outputs[i],
                       {program->result_types[next], std::move(results[next])},
                       program->device);
      ++next;
    }
  }
  return AsTree(out_tree.get()).Unflatten(arrays);
}

int FastPath::Traverse(visitproc visit, void* arg) const {
  for (const Output& output : outputs) Py_VISIT(output.aval.get());
  Py_VISIT(out_tree.get());
  Py_VISIT(array_type.get());
  Py_VISIT(device.get());
  return 0;
}

}  // namespace jaxlib
