// The structure of a pytree, and the algorithms on it.
//
//   Tree tree;
//   std::vector<Ref> leaves;
//   tree.Flatten(object, /*is_leaf=*/nullptr, leaves);
//   Ref copy = tree.Unflatten(leaves);
//
// None of them recurses, so no depth of nesting can overflow the stack.

#ifndef JAXLIB_RUNTIME_PYTREE_H_
#define JAXLIB_RUNTIME_PYTREE_H_

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/pytree_node.h"

namespace jaxlib {

// Nodes in post-order. While it is being built it may have several roots; the
// methods that need a single one say "the root".
class Tree {
 public:
  // Adds a root for `object`, and appends its leaves. `is_leaf` may be null.
  void Flatten(PyObject* object, PyObject* is_leaf, std::vector<Ref>& leaves);

  // Adds the roots of `other`.
  void Append(const Tree& other);

  // Adds a root that adopts the last `node.arity` roots.
  void Append(Node node);

  void Reserve(size_t nodes) { nodes_.reserve(nodes); }

  std::span<const Node> nodes() const { return nodes_; }
  size_t num_leaves() const { return num_leaves_; }
  size_t num_roots() const { return num_roots_; }

  // Combines the values of each node's children with `combine(node, values)`,
  // and returns the root's. Moves from `leaves`.
  template <typename Combine>
  Ref Fold(std::span<Ref> leaves, Combine combine) const;

  Ref Unflatten(std::span<Ref> leaves) const;

  // The subtrees of `object` at this tree's leaves.
  std::vector<Ref> FlattenUpTo(PyObject* object) const;

  // The same, but any iterable of the right length stands for a container.
  std::vector<Ref> FlattenIterablesUpTo(PyObject* object) const;

  Tree Compose(const Tree& inner) const;

  // The subtrees under the root.
  std::vector<Tree> Children() const;

  // May run Python code, to compare metadata.
  bool Equals(const Tree& other) const;

  // Leaves out metadata, which need not be hashable.
  size_t Hash() const;

  int Traverse(visitproc visit, void* arg) const;

 private:
  void CheckLeafCount(size_t count) const;

  template <typename Open>
  std::vector<Ref> Descend(PyObject* object, Open open) const;

  std::vector<Node> nodes_;
  size_t num_leaves_ = 0;
  size_t num_roots_ = 0;
};

template <typename Combine>
Ref Tree::Fold(std::span<Ref> leaves, Combine combine) const {
  CheckLeafCount(leaves.size());
  if (nodes_.size() == 1 && num_leaves_ == 1) return std::move(leaves[0]);
  std::vector<Ref> stack;
  stack.reserve(nodes_.size());
  auto leaf = leaves.begin();
  for (const Node& node : nodes_) {
    if (node.kind == NodeKind::kLeaf) {
      stack.push_back(std::move(*leaf++));
    } else {
      Ref value = combine(node, std::span(stack).last(node.arity));
      stack.resize(stack.size() - node.arity);
      stack.push_back(std::move(value));
    }
  }
  return std::move(stack.back());
}

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_PYTREE_H_
