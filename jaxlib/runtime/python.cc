#include "jaxlib/runtime/python.h"

#include <cstdarg>
#include <new>

namespace jaxlib {
namespace {

Ref TakePendingException() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Own(value);
}

}  // namespace

void Raise(PyObject* type, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyErr_FormatV(type, format, arguments);
  va_end(arguments);
  throw PythonError();
}

void RaiseFromPending(PyObject* type, const char* format, ...) {
  Ref cause = TakePendingException();
  va_list arguments;
  va_start(arguments, format);
  PyErr_FormatV(type, format, arguments);
  va_end(arguments);
  Ref error = TakePendingException();
  PyException_SetCause(error.get(), cause.release());
  PyErr_SetObject(PyExceptionInstance_Class(error.get()), error.get());
  throw PythonError();
}

PyObject* RuntimeErrorType() {
  static PyObject* type =
      Own(PyErr_NewExceptionWithDoc("jaxlib.runtime.native.XlaRuntimeError",
                                    "A failure in the native runtime.",
                                    PyExc_RuntimeError, nullptr))
          .release();
  return type;
}

void SetPythonError(const std::exception& error) {
  if (dynamic_cast<const PythonError*>(&error)) return;
  if (dynamic_cast<const std::bad_alloc*>(&error)) {
    PyErr_NoMemory();
  } else {
    PyErr_SetString(RuntimeErrorType(), error.what());
  }
}

Ref MoveToTuple(std::span<Ref> items) {
  Ref tuple = Own(PyTuple_New(items.size()));
  for (size_t i = 0; i < items.size(); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, items[i].release());
  }
  return tuple;
}

Ref MoveToList(std::span<Ref> items) {
  Ref list = Own(PyList_New(items.size()));
  for (size_t i = 0; i < items.size(); ++i) {
    PyList_SET_ITEM(list.get(), i, items[i].release());
  }
  return list;
}

std::string ToUtf8(const Ref& text) {
  Ref bytes =
      Own(PyUnicode_AsEncodedString(text.get(), "utf-8", "backslashreplace"));
  return {PyBytes_AS_STRING(bytes.get()),
          static_cast<size_t>(PyBytes_GET_SIZE(bytes.get()))};
}

PyTypeObject* AddType(PyObject* module, const char* qualified_name, size_t size,
                      unsigned long flags, PyType_Slot* slots) {
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE;
  PyType_Spec spec = {qualified_name, static_cast<int>(size), 0,
                      static_cast<unsigned int>(flags), slots};
  auto* type =
      reinterpret_cast<PyTypeObject*>(Own(PyType_FromSpec(&spec)).release());
  Check(PyModule_AddType(module, type));
  return type;
}

}  // namespace jaxlib
