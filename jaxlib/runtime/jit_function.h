// The Python class `JitFunction`, described in native.pyi.

#ifndef JAXLIB_RUNTIME_JIT_FUNCTION_H_
#define JAXLIB_RUNTIME_JIT_FUNCTION_H_

#include "jaxlib/runtime/fast_path.h"
#include "jaxlib/runtime/python.h"

namespace jaxlib {

// Returns the `FastPath` inside a Python object, or null if there is none.
using FastPathUnwrapper = const FastPath* (*)(PyObject*);

void AddJitFunctionType(PyObject* module, FastPathUnwrapper unwrap);

void ClearAllJitCaches();

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_JIT_FUNCTION_H_
