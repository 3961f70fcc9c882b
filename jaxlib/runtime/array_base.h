// The Python class `ArrayBase`: the fields of the front end's concrete array.

#ifndef JAXLIB_RUNTIME_ARRAY_BASE_H_
#define JAXLIB_RUNTIME_ARRAY_BASE_H_

#include "jaxlib/runtime/buffer.h"
#include "jaxlib/runtime/python.h"

namespace jaxlib {

struct ArrayObject {
  const BufferObject& Buffer() const {
    return *reinterpret_cast<BufferObject*>(buffer);
  }

  PyObject ob_base;
  // Both are null until `__init__` has run.
  PyObject* aval;
  PyObject* buffer;
  PyObject* weak_references;
  bool committed;
};

void AddArrayBaseType(PyObject* module);

bool IsArrayType(PyObject* type);

// Null unless `object` is an initialised instance of `ArrayBase`.
const ArrayObject* AsArray(PyObject* object);

// An instance of `type`, a subclass, made without running any of its code.
Ref NewArray(PyObject* type, Ref aval, Ref buffer, bool committed);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_ARRAY_BASE_H_
