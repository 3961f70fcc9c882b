// The Python class `PyTreeDef`, and the module's functions on pytrees.

#ifndef JAXLIB_RUNTIME_TREEDEF_H_
#define JAXLIB_RUNTIME_TREEDEF_H_

#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/pytree.h"

namespace jaxlib {

void AddPytrees(PyObject* module);

// Raises `TypeError` if `object` is not a `PyTreeDef`.
const Tree& AsTree(PyObject* object);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_TREEDEF_H_
