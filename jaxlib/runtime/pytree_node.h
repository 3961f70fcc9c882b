// One level of a pytree: which objects are containers, and how each kind is
// taken apart and put together.

#ifndef JAXLIB_RUNTIME_PYTREE_NODE_H_
#define JAXLIB_RUNTIME_PYTREE_NODE_H_

#include <cstddef>
#include <span>

#include "jaxlib/runtime/python.h"

namespace jaxlib {

enum class NodeKind {
  kLeaf,
  kNone,
  kTuple,
  kNamedTuple,
  kList,
  kDict,
  kCustom
};

// A class that the user has made a container. Never freed.
struct Registration {
  Ref type;
  Ref flatten;
  Ref unflatten;
};

struct Node {
  // The kind and class of `object`; `Open` fills in the rest.
  static Node Classify(PyObject* object);

  // The inverse of `Describe`. Raises if no such node can exist.
  static Node FromDescription(PyObject* description, size_t arity);

  // Returns the tuple of the children of `object`, which is of this node's
  // class and no leaf, and records their number and the metadata.
  Ref Open(PyObject* object);

  // The container of `children`, which it moves from.
  Ref Build(std::span<Ref> children) const;

  // The class of the container; null for a leaf.
  PyObject* Type() const;

  // `data` as Python code sees it.
  Ref Metadata() const;

  // `None` for a leaf, or else the pair of the class and its metadata.
  Ref Describe() const;

  NodeKind kind = NodeKind::kLeaf;
  size_t arity = 0;
  const Registration* registration = nullptr;
  // The tuple of a dict's sorted keys, the class of a namedtuple or the
  // metadata of a custom node; otherwise null.
  Ref data;
};

void RegisterNode(PyObject* type, PyObject* flatten, PyObject* unflatten);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_PYTREE_NODE_H_
