#include "jaxlib/runtime/host_callback.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jaxlib/runtime/host_transfer.h"
#include "jaxlib/runtime/memory.h"
#include "jaxlib/runtime/tensor.h"

namespace jaxlib {
namespace {

struct Callback {
  std::string name;
  Ref function;  // Null once the collector has cleared it.
  std::vector<TensorType> operand_types;
  std::vector<TensorType> result_types;
};

struct CallbackObject {
  PyObject ob_base;
  Callback callback;
};

// Borrowed references. Never destroyed: callbacks may die as the process exits.
auto& live_callbacks = *new std::unordered_map<std::string, PyObject*>;
int64_t callbacks_made = 0;

Callback& Self(PyObject* self) {
  return reinterpret_cast<CallbackObject*>(self)->callback;
}

PyObject* New(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  static const char* names[] = {"fn", "operand_types", "result_types", nullptr};
  PyObject *function, *operand_types, *result_types;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OOO:HostCallback",
                                   const_cast<char**>(names), &function,
                                   &operand_types, &result_types)) {
    return nullptr;
  }
  return Guard([&] {
    if (!PyCallable_Check(function)) {
      Raise(PyExc_TypeError, "A callback must be callable, but got %R.",
            Py_TYPE(function));
    }
    Callback callback = {
        std::string(kHostCallbackPrefix) + std::to_string(callbacks_made++),
        Borrow(function), TensorTypesFrom(operand_types),
        TensorTypesFrom(result_types)};
    Ref self = Own(type->tp_alloc(type, 0));
    std::construct_at(&Self(self.get()), std::move(callback));
    live_callbacks[Self(self.get()).name] = self.get();
    return self;
  });
}

int Traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(Self(self).function.get());
  return 0;
}

int Clear(PyObject* self) {
  live_callbacks.erase(Self(self).name);
  Self(self).function = {};
  return 0;
}

void Dealloc(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Clear(self);
  std::destroy_at(&Self(self));
  FreeObject(self);
}

PyObject* GetTargetName(PyObject* self, void*) {
  return PyUnicode_FromString(Self(self).name.c_str());
}

Ref Find(const char* name) {
  auto found = live_callbacks.find(name);
  if (found != live_callbacks.end()) return Borrow(found->second);
  if (std::string_view(name).starts_with(kHostCallbackPrefix)) {
    Raise(RuntimeErrorType(),
          "NOT_FOUND: the host callback '%s' no longer exists. Keep its "
          "HostCallback alive until the module has been compiled.",
          name);
  }
  Raise(RuntimeErrorType(),
        "NOT_FOUND: no custom call target is named '%s'. Register it with "
        "xla_client.register_custom_call_target before compiling.",
        name);
}

bool SameType(const TensorType& a, const TensorType& b) {
  return Equal(a.shape.get(), b.shape.get()) &&
         Equal(a.element.dtype.get(), b.element.dtype.get());
}

Ref CopyOperands(const Callback& callback, const CustomCall& call) {
  std::vector<Ref> arrays;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const TensorType& type = callback.operand_types[i];
    Memory copy = Memory::Allocate(type.bytes);
    if (type.bytes) std::memcpy(copy.data(), call.operands[i], type.bytes);
    arrays.push_back(ViewAsNumpy({type, std::move(copy)}));
  }
  return MoveToTuple(arrays);
}

void CopyResults(const Callback& callback, PyObject* returned,
                 const CustomCall& call) {
  if (!PyTuple_Check(returned) && !PyList_Check(returned)) {
    Raise(PyExc_TypeError,
          "A host callback must return a tuple or list of arrays, but got %R.",
          Py_TYPE(returned));
  }
  Ref tuple = ToTuple(returned);
  std::span<PyObject* const> items = TupleItems(tuple.get());
  if (items.size() != call.results.size()) {
    Raise(RuntimeErrorType(),
          "INVALID_ARGUMENT: a host callback must return %zu arrays, but "
          "returned %zu.",
          call.results.size(), items.size());
  }
  for (size_t i = 0; i < items.size(); ++i) {
    const TensorType& expected = callback.result_types[i];
    auto [got, memory] = CopyFromNumpy(items[i]);
    if (!SameType(expected, got)) {
      Raise(RuntimeErrorType(),
            "INVALID_ARGUMENT: result %zu of a host callback must have shape "
            "%R and dtype %S, but has shape %R and dtype %S.",
            i, expected.shape.get(), expected.element.dtype.get(),
            got.shape.get(), got.element.dtype.get());
    }
    if (got.bytes) std::memcpy(call.results[i], memory.data(), got.bytes);
  }
}

[[noreturn]] void RaiseWrongCall(const char* name) {
  Raise(RuntimeErrorType(),
        "INVALID_ARGUMENT: a call to '%s' has other operand or result types "
        "than those that the callback was made with.",
        name);
}

}  // namespace

void AddHostCallbackType(PyObject* module) {
  static PyGetSetDef properties[] = {{"target_name", GetTargetName, {}, {}, {}},
                                     {}};
  PyType_Slot slots[] = {
      Slot(Py_tp_new, New),           Slot(Py_tp_dealloc, Dealloc),
      Slot(Py_tp_traverse, Traverse), Slot(Py_tp_clear, Clear),
      {Py_tp_getset, properties},     {}};
  AddType(module, "jaxlib.runtime.native.HostCallback", sizeof(CallbackObject),
          Py_TPFLAGS_HAVE_GC, slots);
}

Ref FindHostCallback(const char* name, PyObject* operand_types,
                     PyObject* result_types) {
  Ref self = Find(name);
  const Callback& callback = Self(self.get());
  auto match = [](const std::vector<TensorType>& types, PyObject* pairs) {
    return std::ranges::equal(types, TensorTypesFrom(pairs), SameType);
  };
  if (!match(callback.operand_types, operand_types) ||
      !match(callback.result_types, result_types)) {
    RaiseWrongCall(name);
  }
  return self;
}

void RunHostCallback(const char* name, const CustomCall& call) {
  Ref self = Find(name);
  const Callback& callback = Self(self.get());
  if (call.operands.size() != callback.operand_types.size() ||
      call.results.size() != callback.result_types.size()) {
    RaiseWrongCall(name);
  }
  Ref operands = CopyOperands(callback, call);
  Ref returned = Own(EnterPython(PyObject_CallObject, callback.function.get(),
                                 operands.get()));
  if (!call.results.empty()) CopyResults(callback, returned.get(), call);
}

}  // namespace jaxlib
