// A custom call in C++: exponential smoothing of the rows of a matrix.
//
// The module hands the function to Python in a capsule. It needs no header or
// library of jaxlib's.

#include <Python.h>

#include <cstdint>

namespace {

// y[r, t] = decay * y[r, t - 1] + (1 - decay) * x[r, t], from a state of 0.
//
// `in` has the address of each operand. With one result `out` is its memory;
// with several it would be a table like `in`. All are dense and row-major. The
// function gets no shapes, so the caller passes them as an operand.
void Smooth(void* out, const void** in) {
  auto* x = static_cast<const float*>(in[0]);
  const float decay = *static_cast<const float*>(in[1]);
  auto* sizes = static_cast<const int64_t*>(in[2]);
  auto* y = static_cast<float*>(out);
  for (int64_t row = 0; row < sizes[0]; ++row) {
    float state = 0;
    for (int64_t t = 0; t < sizes[1]; ++t) {
      state = decay * state + (1 - decay) * *x++;
      *y++ = state;
    }
  }
}

PyObject* Target(PyObject*, PyObject*) {
  return PyCapsule_New(reinterpret_cast<void*>(Smooth), nullptr, nullptr);
}

PyMethodDef functions[] = {{"target", Target, METH_NOARGS, nullptr}, {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "smoothing_kernel",
                          {},
                          0,
                          functions,
                          {},
                          {},
                          {},
                          {}};

}  // namespace

PyMODINIT_FUNC PyInit_smoothing_kernel() {
  return PyModuleDef_Init(&definition);
}
