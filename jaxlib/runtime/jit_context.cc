#include "jaxlib/runtime/jit_context.h"

namespace jaxlib {
namespace {

// A context is stored as the tuple (key, hash), or null if never set.
PyObject* global_context = nullptr;

Ref Pack(PyObject* key) { return Own(Py_BuildValue("On", key, HashOf(key))); }

ContextKey Unpack(PyObject* context) {
  if (context == nullptr || PyTuple_GET_ITEM(context, 0) == Py_None) {
    return {Py_None, 0};
  }
  return {PyTuple_GET_ITEM(context, 0),
          static_cast<size_t>(PyLong_AsSsize_t(PyTuple_GET_ITEM(context, 1)))};
}

// Unlike a `thread_local`, Python's dict for the thread is freed with the GIL.
PyObject* ThreadDict() {
  PyObject* dict = PyThreadState_GetDict();
  if (dict == nullptr) Raise(PyExc_MemoryError, "No state for this thread.");
  return dict;
}

PyObject* ThreadDictKey() {
  static PyObject* key =
      Own(PyUnicode_InternFromString("jaxlib.jit_context")).release();
  return key;
}

}  // namespace

ContextKey GlobalContext() { return Unpack(global_context); }

ContextKey ThreadContext() {
  return Unpack(PyDict_GetItem(ThreadDict(), ThreadDictKey()));
}

void SetGlobalContext(PyObject* key) {
  PyObject* context = Pack(key).release();
  Py_XSETREF(global_context, context);
}

void SetThreadContext(PyObject* key) {
  Check(PyDict_SetItem(ThreadDict(), ThreadDictKey(), Pack(key).get()));
}

bool& ThreadBypass() {
  thread_local bool bypass = false;
  return bypass;
}

}  // namespace jaxlib
