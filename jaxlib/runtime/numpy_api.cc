#include "jaxlib/runtime/numpy_api.h"

namespace jaxlib {
namespace {

NumpyApi api;

}  // namespace

void ImportNumpy() {
  Ref numpy = Own(PyImport_ImportModule("numpy"));
  auto member = [&](const char* name) {
    return Attribute(numpy.get(), name).release();
  };
  auto intern = [](const char* text) {
    return Own(PyUnicode_InternFromString(text)).release();
  };
  api = {.ndarray = reinterpret_cast<PyTypeObject*>(member("ndarray")),
         .generic = reinterpret_cast<PyTypeObject*>(member("generic")),
         .asarray = member("asarray"),
         .copyto = member("copyto"),
         .dtype = member("dtype"),
         .dtype_name = intern("dtype"),
         .shape_name = intern("shape"),
         .unsafe_name = intern("unsafe")};
}

const NumpyApi& Numpy() { return api; }

bool IsPlainNumpyValue(PyObject* value) {
  return Py_IS_TYPE(value, api.ndarray) ||
         PyObject_TypeCheck(value, api.generic);
}

Ref NumpyDType(PyObject* value) {
  return Own(PyObject_GetAttr(value, api.dtype_name));
}

Ref NumpyShape(PyObject* value) {
  return Own(PyObject_GetAttr(value, api.shape_name));
}

}  // namespace jaxlib
