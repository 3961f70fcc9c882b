// The Python class `HostCallback`: a Python function as the target of a custom
// call. All of this needs the GIL, which also guards the table of names.

#ifndef JAXLIB_RUNTIME_HOST_CALLBACK_H_
#define JAXLIB_RUNTIME_HOST_CALLBACK_H_

#include <string_view>

#include "jaxlib/runtime/custom_call.h"
#include "jaxlib/runtime/python.h"

namespace jaxlib {

inline constexpr std::string_view kHostCallbackPrefix = "python_callback.";

void AddHostCallbackType(PyObject* module);

// Raises unless there is a live callback of this name and these types, which
// are sequences of (shape, dtype).
Ref FindHostCallback(const char* name, PyObject* operand_types,
                     PyObject* result_types);

// Raises what the function raises, and if its results are of other types.
void RunHostCallback(const char* name, const CustomCall& call);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_HOST_CALLBACK_H_
