// The module's functions for custom calls, documented in native.pyi.

#ifndef JAXLIB_RUNTIME_CUSTOM_CALL_API_H_
#define JAXLIB_RUNTIME_CUSTOM_CALL_API_H_

#include "jaxlib/runtime/python.h"

namespace jaxlib {

void AddCustomCalls(PyObject* module);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_CUSTOM_CALL_API_H_
