// Before Python 3.13, the "#" formats need this.
#define PY_SSIZE_T_CLEAN

#include "jaxlib/runtime/custom_call_api.h"

#include <string_view>
#include <utility>
#include <vector>

#include "jaxlib/runtime/abi.h"
#include "jaxlib/runtime/host_callback.h"
#include "jaxlib/runtime/host_transfer.h"
#include "jaxlib/runtime/memory.h"
#include "jaxlib/runtime/python_run.h"
#include "jaxlib/runtime/target_registry.h"
#include "jaxlib/runtime/tensor.h"

namespace jaxlib {
namespace {

PyObject* Register(PyObject*, PyObject* args) {
  const char* text;
  Py_ssize_t size;
  PyObject* capsule;
  if (!PyArg_ParseTuple(args, "s#O:register_custom_call_target", &text, &size,
                        &capsule)) {
    return nullptr;
  }
  return Guard([&] {
    std::string_view name(text, size);
    if (!PyCapsule_CheckExact(capsule)) {
      Raise(PyExc_TypeError,
            "A custom call target must be a PyCapsule that holds a C function, "
            "but got %R.",
            Py_TYPE(capsule));
    }
    Own(PyUnicode_FromStringAndSize(text, size));  // Refuses bad UTF-8.
    void* function = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (function == nullptr) throw PythonError();
    if (name.empty() || name.find('\0') != name.npos ||
        name.starts_with(kHostCallbackPrefix) ||
        !RegisterTarget(name, reinterpret_cast<ExternalTarget>(function))) {
      Raise(PyExc_ValueError,
            "%R cannot name a custom call target: it is empty, holds a null "
            "character or is reserved.",
            PyTuple_GET_ITEM(args, 0));
    }
    // It may own the code, which a running program may use even once replaced.
    Py_INCREF(capsule);
    return Borrow(Py_None);
  });
}

PyObject* Names(PyObject*, PyObject*) {
  return Guard([] {
    std::vector<Ref> names;
    for (std::string_view name : TargetNames()) {
      names.push_back(
          Own(PyUnicode_FromStringAndSize(name.data(), name.size())));
    }
    return MoveToList(names);
  });
}

PyObject* Resolve(PyObject*, PyObject* args) {
  const char* name;
  PyObject *operand_types, *result_types;
  if (!PyArg_ParseTuple(args, "sOO:resolve_custom_call", &name, &operand_types,
                        &result_types)) {
    return nullptr;
  }
  return Guard([&] {
    if (HasTarget(name)) return Borrow(Py_None);
    return FindHostCallback(name, operand_types, result_types);
  });
}

PyObject* Run(PyObject*, PyObject* args) {
  const char *name, *config;
  Py_ssize_t config_size;
  PyObject *operands, *result_types;
  if (!PyArg_ParseTuple(args, "sOOy#:run_custom_call", &name, &operands,
                        &result_types, &config, &config_size)) {
    return nullptr;
  }
  return Guard([&] {
    std::vector<Tensor> inputs, outputs;
    std::vector<void*> in, out;
    std::vector<Ref> input_types;
    Ref arrays = ToTuple(operands);
    for (PyObject* array : TupleItems(arrays.get())) {
      const auto& [type, memory] = inputs.emplace_back(CopyFromNumpy(array));
      in.push_back(memory.data());
      input_types.push_back(
          Own(PyTuple_Pack(2, type.shape.get(), type.element.dtype.get())));
    }
    Ref output_types = ToTuple(result_types);
    for (const TensorType& type : TensorTypesFrom(output_types.get())) {
      outputs.push_back({type, Memory::Allocate(type.bytes)});
      out.push_back(outputs.back().memory.data());
    }
    if (!HasTarget(name)) {
      FindHostCallback(name, MoveToTuple(input_types).get(),
                       output_types.get());
    }
    PythonRun run;
    jaxrt_custom_call(run.Start(), name, in.data(), in.size(), out.data(),
                      out.size(), config, config_size);
    run.Finish(0);
    std::vector<Ref> results;
    for (const Tensor& output : outputs) results.push_back(ViewAsNumpy(output));
    return MoveToList(results);
  });
}

}  // namespace

void AddCustomCalls(PyObject* module) {
  static PyMethodDef functions[] = {
      {"register_custom_call_target", Register, METH_VARARGS, {}},
      {"custom_call_targets", Names, METH_NOARGS, {}},
      {"resolve_custom_call", Resolve, METH_VARARGS, {}},
      {"run_custom_call", Run, METH_VARARGS, {}},
      {}};
  Check(PyModule_AddFunctions(module, functions));
  AddHostCallbackType(module);
}

}  // namespace jaxlib
