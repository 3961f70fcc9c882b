// The objects of NumPy that the runtime uses. They are reached through Python,
// so that one binary works with every version of NumPy.

#ifndef JAXLIB_RUNTIME_NUMPY_API_H_
#define JAXLIB_RUNTIME_NUMPY_API_H_

#include "jaxlib/runtime/python.h"

namespace jaxlib {

struct NumpyApi {
  PyTypeObject* ndarray;
  PyTypeObject* generic;
  PyObject* asarray;
  PyObject* copyto;
  PyObject* dtype;
  // Interned strings.
  PyObject* dtype_name;
  PyObject* shape_name;
  PyObject* unsafe_name;
};

// Must precede `Numpy`.
void ImportNumpy();

const NumpyApi& Numpy();

// Excludes subclasses of `ndarray`, such as masked arrays: they mean more than
// their bytes say.
bool IsPlainNumpyValue(PyObject* value);

Ref NumpyDType(PyObject* value);
Ref NumpyShape(PyObject* value);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_NUMPY_API_H_
