#include "jaxlib/runtime/call_signature.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "jaxlib/runtime/array_base.h"
#include "jaxlib/runtime/buffer.h"
#include "jaxlib/runtime/jit_context.h"
#include "jaxlib/runtime/numpy_api.h"

namespace jaxlib {
namespace {

// Below this many levels of tuples, plain equality takes over.
constexpr int kMaxStaticTupleDepth = 4;

PyObject* TypeOf(PyObject* object) {
  return reinterpret_cast<PyObject*>(Py_TYPE(object));
}

bool IsStatic(const StaticArguments& statics, Py_ssize_t index,
              Py_ssize_t count) {
  return std::ranges::any_of(statics.positions, [&](Py_ssize_t position) {
    return position == index || position == index - count;
  });
}

bool IsStatic(const StaticArguments& statics, PyObject* name) {
  return std::ranges::any_of(
      statics.names, [&](const Ref& each) { return Equal(each.get(), name); });
}

// The indices of the named arguments, in the order of a flattened dict.
std::vector<size_t> SortByName(std::span<PyObject* const> names) {
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return PyUnicode_Compare(names[a], names[b]) < 0;
  });
  return order;
}

}  // namespace

void CallSignature::AddIdentical(PyObject* object, size_t word) {
  hash_ = MixHash(hash_, reinterpret_cast<size_t>(object) + word);
  parts_.push_back({word, Borrow(object), false});
}

void CallSignature::AddEqual(PyObject* object, size_t hash) {
  hash_ = MixHash(hash_, hash);
  parts_.push_back({hash, Borrow(object), true});
}

void CallSignature::AddHashed(PyObject* object) {
  AddEqual(object, HashOf(object));
}

// Equality alone would confuse (1,) with (1.0,) and 0.0 with -0.0, and would
// never find a NaN again.
void CallSignature::AddStatic(PyObject* value, int depth) {
  if (PyFloat_CheckExact(value)) {
    AddIdentical(TypeOf(value),
                 std::bit_cast<size_t>(PyFloat_AS_DOUBLE(value)));
  } else if (PyTuple_CheckExact(value) && depth < kMaxStaticTupleDepth) {
    AddIdentical(TypeOf(value), PyTuple_GET_SIZE(value));
    for (PyObject* item : TupleItems(value)) AddStatic(item, depth + 1);
  } else {
    AddIdentical(TypeOf(value));
    AddHashed(value);
  }
}

bool CallSignature::AddLeaf(PyObject* leaf) {
  if (const ArrayObject* array = AsArray(leaf)) {
    array->Buffer().LiveTensor();
    AddIdentical(array->aval, array->committed);
    AddIdentical(array->Buffer().device.get());
  } else if (PyLong_CheckExact(leaf)) {
    // The slow path sees each width first, even if the program ignores the
    // leaf, and so has its chance to refuse one that is too wide.
    int overflow = 0;
    int64_t value = PyLong_AsLongLongAndOverflow(leaf, &overflow);
    if (overflow) return false;
    AddIdentical(TypeOf(leaf), std::in_range<int32_t>(value));
  } else if (PyFloat_CheckExact(leaf) || PyBool_Check(leaf) ||
             PyComplex_CheckExact(leaf)) {
    AddIdentical(TypeOf(leaf));
  } else if (IsPlainNumpyValue(leaf)) {
    AddHashed(NumpyShape(leaf).get());
    AddHashed(NumpyDType(leaf).get());
  } else {
    return false;
  }
  return true;
}

bool CallSignature::Parse(PyObject* function_name,
                          const StaticArguments& statics,
                          const CallArguments& call, std::vector<Ref>& leaves) {
  std::span<PyObject* const> names;
  if (call.names != nullptr) names = TupleItems(call.names);
  size_t count = call.positional_count + names.size();
  leaves.reserve(count);
  dynamic_arguments_.Reserve(count);
  parts_.reserve(2 * count + names.size() + 3);

  AddIdentical(nullptr, call.positional_count);
  for (auto get : {GlobalContext, ThreadContext}) {
    ContextKey context = get();
    AddEqual(context.object, context.hash);
  }

  // `name` is null for a positional argument.
  auto add = [&](size_t index, PyObject* name, bool is_static) {
    PyObject* value = call.values[index];
    if (!is_static) return dynamic_arguments_.Flatten(value, nullptr, leaves);
    try {
      AddStatic(value, 0);
    } catch (const PythonError&) {
      if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw;
      Ref label = name ? Borrow(name) : Own(PyLong_FromSize_t(index));
      RaiseFromPending(
          PyExc_ValueError,
          "Non-hashable static argument %R of %U, of type %R. A static "
          "argument is part of a cache key: pass a hashable value, such as a "
          "tuple for a list, or do not mark it static.",
          label.get(), function_name, TypeOf(value));
    }
  };
  for (size_t i = 0; i < call.positional_count; ++i) {
    add(i, nullptr, IsStatic(statics, i, call.positional_count));
  }
  for (size_t i : SortByName(names)) {
    AddHashed(names[i]);
    add(call.positional_count + i, names[i], IsStatic(statics, names[i]));
  }

  parts_.reserve(parts_.size() + 2 * leaves.size());
  for (const Ref& leaf : leaves) {
    if (!AddLeaf(leaf.get())) return false;
  }
  hash_ = MixHash(hash_, dynamic_arguments_.Hash());
  return true;
}

bool CallSignature::Equals(const CallSignature& other) const {
  auto same_form = [](const Part& a, const Part& b) {
    return a.word == b.word && a.by_equality == b.by_equality &&
           (a.by_equality || a.object.get() == b.object.get());
  };
  auto same_object = [](const Part& a, const Part& b) {
    return Equal(a.object.get(), b.object.get());
  };
  return std::ranges::equal(parts_, other.parts_, same_form) &&
         std::ranges::equal(parts_, other.parts_, same_object) &&
         dynamic_arguments_.Equals(other.dynamic_arguments_);
}

int CallSignature::Traverse(visitproc visit, void* arg) const {
  for (const Part& part : parts_) Py_VISIT(part.object.get());
  return dynamic_arguments_.Traverse(visit, arg);
}

}  // namespace jaxlib
