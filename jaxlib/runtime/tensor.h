// Typed memory: what programs read and write.

#ifndef JAXLIB_RUNTIME_TENSOR_H_
#define JAXLIB_RUNTIME_TENSOR_H_

#include <cstdint>
#include <vector>

#include "jaxlib/runtime/memory.h"
#include "jaxlib/runtime/python.h"

namespace jaxlib {

// The dtypes that native code converts without NumPy's help.
enum class Scalar { kOther, kBool, kS32, kS64, kF32, kF64 };

struct ElementType {
  // From anything that `np.dtype` accepts, in the machine's byte order. Raises
  // `TypeError` for objects, text, dates and records.
  static ElementType From(PyObject* dtype_like);

  Ref dtype;
  int64_t size = 0;
  Scalar scalar = Scalar::kOther;
};

struct TensorType {
  // From a sequence of sizes. Raises if the bytes cannot be counted in 63 bits.
  static TensorType From(PyObject* shape, ElementType element);

  Ref shape;  // A tuple of ints.
  ElementType element;
  int64_t bytes = 0;
};

// From a sequence of (shape, dtype).
std::vector<TensorType> TensorTypesFrom(PyObject* pairs);

// Dense and row-major, and never written once it has been filled.
struct Tensor {
  TensorType type;
  Memory memory;
};

// Must precede `ElementType::From`.
void InitElementTypes();

// Which `Scalar` the NumPy dtype `dtype` is. Quick, and so by identity alone.
Scalar ScalarOf(PyObject* dtype);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_TENSOR_H_
