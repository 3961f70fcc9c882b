#include "jaxlib/runtime/tensor.h"

#include <string_view>
#include <utility>
#include <vector>

#include "jaxlib/runtime/numpy_api.h"

namespace jaxlib {
namespace {

// NumPy's own instances of the common dtypes. Never destroyed, since that
// would happen after the interpreter is gone.
std::vector<ElementType>& common_types = *new std::vector<ElementType>;

const ElementType* FindCommon(PyObject* dtype) {
  for (const ElementType& type : common_types) {
    if (type.dtype.get() == dtype) return &type;
  }
  return nullptr;
}

int64_t ToInt64(PyObject* number) {
  int64_t value = PyLong_AsLongLong(number);
  if (value == -1 && PyErr_Occurred()) throw PythonError();
  return value;
}

int64_t ItemSize(PyObject* dtype) {
  return ToInt64(Attribute(dtype, "itemsize").get());
}

bool HoldsNumbers(PyObject* dtype) {
  auto attribute = [&](const char* name) { return Attribute(dtype, name); };
  if (attribute("hasobject").get() != Py_False) return false;
  // Those of other packages, such as bfloat16, have kinds of their own.
  constexpr int64_t kUserDefined = 2;
  if (ToInt64(attribute("isbuiltin").get()) == kUserDefined) return true;
  std::string kind = ToUtf8(attribute("kind"));
  // The tangent type of integers is a record of no bytes.
  if (kind == "V") return ItemSize(dtype) == 0;
  return std::string_view("OSUTMm").find(kind) == std::string_view::npos;
}

}  // namespace

void InitElementTypes() {
  using enum Scalar;
  for (auto [name, scalar] : {std::pair{"float32", kF32},
                              {"int32", kS32},
                              {"float64", kF64},
                              {"int64", kS64},
                              {"bool", kBool},
                              {"uint32", kOther},
                              {"uint64", kOther},
                              {"uint8", kOther},
                              {"int8", kOther},
                              {"uint16", kOther},
                              {"int16", kOther},
                              {"float16", kOther},
                              {"complex64", kOther},
                              {"complex128", kOther}}) {
    Ref dtype = Own(PyObject_CallFunction(Numpy().dtype, "s", name));
    common_types.push_back({dtype, ItemSize(dtype.get()), scalar});
  }
}

Scalar ScalarOf(PyObject* dtype) {
  const ElementType* type = FindCommon(dtype);
  return type ? type->scalar : Scalar::kOther;
}

ElementType ElementType::From(PyObject* dtype_like) {
  if (const ElementType* type = FindCommon(dtype_like)) return *type;
  Ref dtype = Call(Numpy().dtype, dtype_like);
  if (Attribute(dtype.get(), "isnative").get() == Py_False) {
    dtype = Own(PyObject_CallMethod(dtype.get(), "newbyteorder", "s", "="));
  }
  for (const ElementType& type : common_types) {
    if (Equal(type.dtype.get(), dtype.get())) return type;
  }
  if (!HoldsNumbers(dtype.get())) {
    Raise(PyExc_TypeError,
          "A buffer holds booleans or numbers, but the dtype is %R.",
          dtype.get());
  }
  return {dtype, ItemSize(dtype.get()), Scalar::kOther};
}

TensorType TensorType::From(PyObject* shape, ElementType element) {
  Ref sizes = ToTuple(shape);
  int64_t bytes = element.size;
  bool overflows = false, empty = false;
  for (PyObject* item : TupleItems(sizes.get())) {
    int overflow = 0;
    int64_t size = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (size == -1 && PyErr_Occurred()) throw PythonError();
    if (size < 0 && overflow <= 0) {
      Raise(PyExc_ValueError, "The shape %R has a negative size.", shape);
    }
    empty |= size == 0;
    overflows |= overflow || __builtin_mul_overflow(bytes, size, &bytes);
  }
  if (overflows && !empty) {
    Raise(RuntimeErrorType(),
          "RESOURCE_EXHAUSTED: an array of shape %R and dtype %S has more "
          "bytes than can be addressed.",
          shape, element.dtype.get());
  }
  return {std::move(sizes), std::move(element), empty ? 0 : bytes};
}

std::vector<TensorType> TensorTypesFrom(PyObject* pairs) {
  std::vector<TensorType> types;
  Ref tuple = ToTuple(pairs);
  for (PyObject* item : TupleItems(tuple.get())) {
    Ref pair = ToTuple(item);
    std::span<PyObject* const> parts = TupleItems(pair.get());
    if (parts.size() != 2) {
      Raise(PyExc_TypeError, "Expected a (shape, dtype), but got %R.", item);
    }
    types.push_back(TensorType::From(parts[0], ElementType::From(parts[1])));
  }
  return types;
}

}  // namespace jaxlib
