// Ownership and error handling over the CPython API, for the types whose calls
// are too frequent for pybind11's dispatcher. All of it needs the GIL.
//
//   Ref Shape(PyObject* x) { return Own(PyObject_GetAttrString(x, "shape")); }
//   PyCFunction f = [](PyObject*, PyObject* x) {
//     return Guard([&] { return Shape(x); });
//   };

#ifndef JAXLIB_RUNTIME_PYTHON_H_
#define JAXLIB_RUNTIME_PYTHON_H_

#include <Python.h>
#include <unistd.h>

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <utility>

namespace jaxlib {

// Thrown when the Python error indicator is set.
struct PythonError : std::exception {};

// A strong reference, or null.
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : object_(Py_XNewRef(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  friend Ref Own(PyObject*);
  friend Ref Borrow(PyObject*);
  explicit Ref(PyObject* object) : object_(object) {}

  PyObject* object_ = nullptr;
};

// Takes over the new reference that an API call returned; throws if it failed.
inline Ref Own(PyObject* object) {
  if (object == nullptr) throw PythonError();
  return Ref(object);
}

inline Ref Borrow(PyObject* object) { return Ref(Py_XNewRef(object)); }

// Passes on the status of an API call; throws if it failed.
inline int Check(int status) {
  if (status < 0) throw PythonError();
  return status;
}

// Raise an exception, with the format of `PyUnicode_FromFormat`. In the second
// form the pending exception becomes the new one's cause.
[[noreturn]] void Raise(PyObject* type, const char* format, ...);
[[noreturn]] void RaiseFromPending(PyObject* type, const char* format, ...);

// The class `XlaRuntimeError`.
PyObject* RuntimeErrorType();

// Makes `error` the pending Python exception.
void SetPythonError(const std::exception& error);

// Runs `body`, which returns a `Ref`, by the conventions of a C function.
template <typename Body>
PyObject* Guard(Body body) {
  try {
    return body().release();
  } catch (const std::exception& error) {
    SetPythonError(error);
    return nullptr;
  }
}

// Calls a C function that may let go of the GIL, as all Python code may. Before
// 3.14, an exiting interpreter ends a daemon thread at that point by unwinding
// its stack, which would release references without the GIL. This parks it.
template <typename Function, typename... Arguments>
auto EnterPython(Function function, Arguments... arguments) {
  try {
    return function(arguments...);
  } catch (...) {
    for (;;) pause();
  }
}

inline bool Equal(PyObject* a, PyObject* b) {
  return a == b || Check(EnterPython(PyObject_RichCompareBool, a, b, Py_EQ));
}

inline Py_hash_t HashOf(PyObject* object) {
  Py_hash_t hash = EnterPython(PyObject_Hash, object);
  if (hash == -1) throw PythonError();
  return hash;
}

inline Ref ToTuple(PyObject* iterable) {
  return Own(EnterPython(PySequence_Tuple, iterable));
}

inline Ref Attribute(PyObject* object, const char* name) {
  return Own(PyObject_GetAttrString(object, name));
}

template <typename... Arguments>
Ref Call(PyObject* function, Arguments... arguments) {
  PyObject* array[] = {arguments...};
  return Own(EnterPython(PyObject_Vectorcall, function, array,
                         sizeof...(arguments), nullptr));
}

inline std::span<PyObject* const> TupleItems(PyObject* tuple) {
  return {reinterpret_cast<PyTupleObject*>(tuple)->ob_item,
          static_cast<size_t>(PyTuple_GET_SIZE(tuple))};
}

// Move `items` into a new container.
Ref MoveToTuple(std::span<Ref> items);
Ref MoveToList(std::span<Ref> items);

// The UTF-8 form of a `str`.
std::string ToUtf8(const Ref& text);

inline size_t MixHash(size_t hash, size_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

template <typename Function>
PyType_Slot Slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

// For a `PyMethodDef` whose flags give its function another signature.
template <typename Function>
PyCFunction AsCFunction(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function));
}

// Makes an immutable class that is never freed, and adds it to `module`.
PyTypeObject* AddType(PyObject* module, const char* qualified_name, size_t size,
                      unsigned long flags, PyType_Slot* slots);

// The last step of the `tp_dealloc` of such a class.
inline void FreeObject(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_PYTHON_H_
