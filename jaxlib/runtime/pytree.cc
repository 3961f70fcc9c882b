#include "jaxlib/runtime/pytree.h"

#include <algorithm>

namespace jaxlib {
namespace {

// Bounds the memory that a cyclic tree takes, whatever the recursion limit.
constexpr int kMaxDepth = 1 << 20;

// Returns the children of `object`; raises unless its root equals `expected`.
Ref OpenMatching(const Node& expected, PyObject* object) {
  if (expected.kind == NodeKind::kNone) return Own(PyTuple_New(0));
  const char* name = reinterpret_cast<PyTypeObject*>(expected.Type())->tp_name;
  if (reinterpret_cast<PyObject*>(Py_TYPE(object)) != expected.Type()) {
    Raise(PyExc_ValueError, "Expected %s, got %R.", name, object);
  }
  Node actual = expected;
  Ref children = actual.Open(object);
  if (actual.data && !Equal(expected.data.get(), actual.data.get())) {
    Raise(PyExc_ValueError, "Expected %s with %s %R, got %R in %R.", name,
          expected.kind == NodeKind::kDict ? "keys" : "metadata",
          expected.Metadata().get(), actual.Metadata().get(), object);
  }
  if (actual.arity != expected.arity) {
    Raise(PyExc_ValueError, "Expected %s with %zu children, got %zu in %R.",
          name, expected.arity, actual.arity, object);
  }
  return children;
}

Ref OpenIterable(const Node& expected, PyObject* object) {
  Ref children = ToTuple(object);
  if (TupleItems(children.get()).size() != expected.arity) {
    Raise(PyExc_ValueError, "Expected an iterable of %zu items, got %R.",
          expected.arity, object);
  }
  return children;
}

}  // namespace

void Tree::Flatten(PyObject* object, PyObject* is_leaf,
                   std::vector<Ref>& leaves) {
  struct OpenNode {
    Node node;
    Ref children;
    size_t visited;
  };
  std::vector<OpenNode> path;
  for (;;) {
    Node node;
    if (!is_leaf || !Check(PyObject_IsTrue(Call(is_leaf, object).get()))) {
      node = Node::Classify(object);
    }
    if (node.kind == NodeKind::kLeaf) {
      leaves.push_back(Borrow(object));
      Append(std::move(node));
    } else {
      int limit = std::min(Py_GetRecursionLimit(), kMaxDepth);
      if (std::ssize(path) >= limit) {
        Raise(PyExc_RecursionError,
              "A pytree is nested more than %d levels deep. Either it contains "
              "itself, or sys.setrecursionlimit must allow more.",
              limit);
      }
      if (path.empty()) path.reserve(8);
      Ref children = node.Open(object);
      path.push_back({std::move(node), std::move(children), 0});
    }
    while (!path.empty() && path.back().visited == path.back().node.arity) {
      Append(std::move(path.back().node));
      path.pop_back();
    }
    if (path.empty()) return;
    object = TupleItems(path.back().children.get())[path.back().visited++];
  }
}

void Tree::Append(const Tree& other) {
  nodes_.insert(nodes_.end(), other.nodes_.begin(), other.nodes_.end());
  num_leaves_ += other.num_leaves_;
  num_roots_ += other.num_roots_;
}

void Tree::Append(Node node) {
  if (node.arity > num_roots_) {
    Raise(PyExc_ValueError, "A pytree node has %zu children, but needs %zu.",
          num_roots_, node.arity);
  }
  num_roots_ = num_roots_ - node.arity + 1;
  num_leaves_ += node.kind == NodeKind::kLeaf;
  nodes_.push_back(std::move(node));
}

void Tree::CheckLeafCount(size_t count) const {
  if (count == num_leaves_) return;
  Raise(PyExc_ValueError, "Too %s leaves: the structure has %zu, but got %zu.",
        count < num_leaves_ ? "few" : "many", num_leaves_, count);
}

Ref Tree::Unflatten(std::span<Ref> leaves) const {
  return Fold(leaves, [](const Node& node, std::span<Ref> children) {
    return node.Build(children);
  });
}

// Post-order read backwards meets each node before its children, last first.
template <typename Open>
std::vector<Ref> Tree::Descend(PyObject* object, Open open) const {
  std::vector<Ref> subtrees(num_leaves_);
  auto subtree = subtrees.rbegin();
  std::vector<Ref> pending = {Borrow(object)};
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    Ref current = std::move(pending.back());
    pending.pop_back();
    if (node->kind == NodeKind::kLeaf) {
      *subtree++ = std::move(current);
      continue;
    }
    Ref children = open(*node, current.get());
    for (PyObject* child : TupleItems(children.get())) {
      pending.push_back(Borrow(child));
    }
  }
  return subtrees;
}

std::vector<Ref> Tree::FlattenUpTo(PyObject* object) const {
  return Descend(object, OpenMatching);
}

std::vector<Ref> Tree::FlattenIterablesUpTo(PyObject* object) const {
  return Descend(object, OpenIterable);
}

Tree Tree::Compose(const Tree& inner) const {
  Tree result;
  result.Reserve(nodes_.size() + num_leaves_ * (inner.nodes_.size() - 1));
  for (const Node& node : nodes_) {
    if (node.kind == NodeKind::kLeaf) {
      result.Append(inner);
    } else {
      result.Append(node);
    }
  }
  return result;
}

std::vector<Tree> Tree::Children() const {
  std::vector<Tree> children(nodes_.back().arity);
  size_t end = nodes_.size() - 1;
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    size_t begin = end;
    for (size_t missing = 1; missing > 0; --missing) {
      missing += nodes_[--begin].arity;
    }
    for (size_t i = begin; i < end; ++i) child->Append(nodes_[i]);
    end = begin;
  }
  return children;
}

bool Tree::Equals(const Tree& other) const {
  auto same_form = [](const Node& a, const Node& b) {
    return a.kind == b.kind && a.arity == b.arity &&
           a.registration == b.registration;
  };
  auto same_data = [](const Node& a, const Node& b) {
    return Equal(a.data.get(), b.data.get());
  };
  return std::ranges::equal(nodes_, other.nodes_, same_form) &&
         std::ranges::equal(nodes_, other.nodes_, same_data);
}

size_t Tree::Hash() const {
  size_t hash = nodes_.size();
  for (const Node& node : nodes_) {
    hash = MixHash(hash, (node.arity << 3) + static_cast<size_t>(node.kind) +
                             reinterpret_cast<size_t>(node.registration));
  }
  return hash;
}

int Tree::Traverse(visitproc visit, void* arg) const {
  for (const Node& node : nodes_) Py_VISIT(node.data.get());
  return 0;
}

}  // namespace jaxlib
