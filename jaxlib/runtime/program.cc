#include "jaxlib/runtime/program.h"

#include <cstring>
#include <span>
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

Memory Writable(Memory memory) {
  if (memory.IsExclusive()) return memory;
  Memory copy = Memory::Allocate(memory.size());
  std::memcpy(copy.data(), memory.data(), memory.size());
  return copy;
}

}  // namespace

void Program::Tie(const std::vector<std::pair<size_t, size_t>>& ties) {
  tied_arguments.assign(result_types.size(), std::nullopt);
  std::vector<bool> taken(argument_types.size());
  for (auto [result, argument] : ties) {
    if (result >= result_types.size() || argument >= argument_types.size() ||
        tied_arguments[result] || taken[argument] ||
        result_types[result].bytes != argument_types[argument].bytes) {
      Raise(PyExc_ValueError,
            "Result %zu cannot be tied to argument %zu: both must exist, have "
            "the same size, and be in no other tie.",
            result, argument);
    }
    tied_arguments[result] = argument;
    taken[argument] = true;
  }
}

std::vector<Memory> Program::Run(std::vector<Memory> arguments) const {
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
  for (size_t i = 0; i < result_types.size(); ++i) {
    if (std::optional<size_t> tied = tied_arguments[i]) {
      results.push_back(Writable(std::move(arguments[*tied])));
      pointers[*tied] = results.back().data();
    } else {
      results.push_back(Memory::Allocate(result_types[i].bytes));
    }
    pointers.push_back(results.back().data());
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

Ref Program::Execute(PyObject* buffers, PyObject* donated) const {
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
  Ref spent = ToTuple(donated);
  for (PyObject* buffer : TupleItems(spent.get()))
    DeleteBuffer(AsBuffer(buffer));
  std::vector<Memory> results = Run(std::move(arguments));
  std::vector<Ref> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.push_back(
        NewBuffer({result_types[i], std::move(results[i])}, device));
  }
  return MoveToList(outputs);
}

}  // namespace jaxlib
