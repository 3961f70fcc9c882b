#include "jaxlib/runtime/program.h"

#include <utility>

#include "jaxlib/runtime/buffer.h"
#include "jaxlib/runtime/python_run.h"

namespace jaxlib {
namespace {

void CheckCount(size_t expected, size_t actual) {
  if (expected == actual) return;
  Raise(RuntimeErrorType(),
        "INVALID_ARGUMENT: the program takes %zu arguments, but got %zu.",
        expected, actual);
}

}  // namespace

std::vector<Memory> Program::Run(std::span<const Memory> arguments) const {
  CheckCount(argument_types.size(), arguments.size());
  std::vector<void*> pointers;
  pointers.reserve(arguments.size() + result_types.size() + constants.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].size() != argument_types[i].bytes) {
      Raise(RuntimeErrorType(),
            "INVALID_ARGUMENT: argument %zu must have %zd bytes, but has %zd.",
            i, argument_types[i].bytes, arguments[i].size());
    }
    pointers.push_back(arguments[i].data());
  }
  std::vector<Memory> results;
  results.reserve(result_types.size());
  for (const TensorType& type : result_types) {
    pointers.push_back(
        results.emplace_back(Memory::Allocate(type.bytes)).data());
  }
  for (const Memory& constant : constants) pointers.push_back(constant.data());
  Memory scratch = scratch_bytes ? Memory::Allocate(scratch_bytes) : Memory();

  void** result_pointers = pointers.data() + arguments.size();
  PythonRun run;
  run.Finish(entry(run.Start(), pointers.data(), result_pointers,
                   result_pointers + results.size(),
                   scratch ? scratch.data() : nullptr));
  return results;
}

Ref Program::Execute(PyObject* buffers) const {
  Ref tuple = ToTuple(buffers);
  std::span<PyObject* const> items = TupleItems(tuple.get());
  CheckCount(argument_types.size(), items.size());
  std::vector<Memory> arguments;
  arguments.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const BufferObject& buffer = AsBuffer(items[i]);
    const TensorType &expected = argument_types[i], &got = buffer.tensor.type;
    if (!Equal(expected.shape.get(), got.shape.get()) ||
        !Equal(expected.element.dtype.get(), got.element.dtype.get())) {
      Raise(RuntimeErrorType(),
            "INVALID_ARGUMENT: argument %zu must have shape %R and dtype %S, "
            "but has shape %R and dtype %S.",
            i, expected.shape.get(), expected.element.dtype.get(),
            got.shape.get(), got.element.dtype.get());
    }
    arguments.push_back(buffer.LiveTensor().memory);
  }
  std::vector<Memory> results = Run(arguments);
  std::vector<Ref> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.push_back(
        NewBuffer({result_types[i], std::move(results[i])}, device));
  }
  return MoveToList(outputs);
}

}  // namespace jaxlib
