// The module's functions for DLPack, documented in native.pyi.

#ifndef JAXLIB_RUNTIME_DLPACK_H_
#define JAXLIB_RUNTIME_DLPACK_H_

#include "jaxlib/runtime/python.h"

namespace jaxlib {

void AddDlpack(PyObject* module);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_DLPACK_H_
