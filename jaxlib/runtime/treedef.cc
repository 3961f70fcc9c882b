#include "jaxlib/runtime/treedef.h"

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jaxlib/runtime/pytree_node.h"
#include "jaxlib/runtime/pytree_printer.h"

namespace jaxlib {
namespace {

// Immutable, so like a tuple it needs no `tp_clear` to break cycles.
struct TreeDefObject {
  PyObject ob_base;
  Tree tree;
};

PyTypeObject* treedef_type;
PyObject* restore_function;

Tree& Self(PyObject* self) {
  return reinterpret_cast<TreeDefObject*>(self)->tree;
}

Ref NewTreeDef(Tree tree) {
  Ref treedef = Own(treedef_type->tp_alloc(treedef_type, 0));
  std::construct_at(&Self(treedef.get()), std::move(tree));
  return treedef;
}

Ref Pair(const Ref& first, const Ref& second) {
  return Own(PyTuple_Pack(2, first.get(), second.get()));
}

std::vector<Ref> Collect(PyObject* iterable) {
  Ref sequence =
      PyList_CheckExact(iterable) ? Borrow(iterable) : ToTuple(iterable);
  std::vector<Ref> items(PySequence_Fast_GET_SIZE(sequence.get()));
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = Borrow(PySequence_Fast_ITEMS(sequence.get())[i]);
  }
  return items;
}

void Dealloc(PyObject* self) {
  PyObject_GC_UnTrack(self);
  std::destroy_at(&Self(self));
  FreeObject(self);
}

int Traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return Self(self).Traverse(visit, arg);
}

PyObject* Repr(PyObject* self) {
  return Guard([&] {
    std::string text = "PyTreeDef(" + PrintTree(Self(self)) + ")";
    return Own(PyUnicode_FromStringAndSize(text.data(), text.size()));
  });
}

Py_hash_t Hash(PyObject* self) { return Self(self).Hash() >> 1; }

PyObject* Compare(PyObject* self, PyObject* other, int operation) {
  if (!Py_IS_TYPE(other, treedef_type) ||
      (operation != Py_EQ && operation != Py_NE)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return Guard([&] {
    bool equal = self == other || Self(self).Equals(Self(other));
    return Own(PyBool_FromLong(equal == (operation == Py_EQ)));
  });
}

PyObject* GetNumLeaves(PyObject* self, void*) {
  return PyLong_FromSize_t(Self(self).num_leaves());
}

PyObject* GetNumNodes(PyObject* self, void*) {
  return PyLong_FromSize_t(Self(self).nodes().size());
}

// Makes a method of a function of the tree and at most one Python argument.
template <Ref (*kFunction)(const Tree&, PyObject*)>
PyObject* Method(PyObject* self, PyObject* argument) {
  return Guard([&] { return kFunction(Self(self), argument); });
}

Ref Unflatten(const Tree& tree, PyObject* iterable) {
  std::vector<Ref> leaves = Collect(iterable);
  return tree.Unflatten(leaves);
}

Ref FlattenUpTo(const Tree& tree, PyObject* object) {
  std::vector<Ref> subtrees = tree.FlattenUpTo(object);
  return MoveToList(subtrees);
}

Ref FromIterableTree(const Tree& tree, PyObject* object) {
  std::vector<Ref> leaves = tree.FlattenIterablesUpTo(object);
  return tree.Unflatten(leaves);
}

Ref Compose(const Tree& tree, PyObject* inner) {
  return NewTreeDef(tree.Compose(AsTree(inner)));
}

Ref Children(const Tree& tree, PyObject*) {
  std::vector<Ref> children;
  for (Tree& child : tree.Children()) {
    children.push_back(NewTreeDef(std::move(child)));
  }
  return MoveToList(children);
}

Ref NodeData(const Tree& tree, PyObject*) {
  return tree.nodes().back().Describe();
}

Ref Walk(const Tree& tree, PyObject* args) {
  PyObject *on_node, *on_leaf, *iterable;
  if (!PyArg_ParseTuple(args, "OOO:walk", &on_node, &on_leaf, &iterable)) {
    throw PythonError();
  }
  std::vector<Ref> leaves = Collect(iterable);
  if (on_leaf != Py_None) {
    for (Ref& leaf : leaves) leaf = Call(on_leaf, leaf.get());
  }
  return tree.Fold(leaves, [&](const Node& node, std::span<Ref> children) {
    return Call(on_node, MoveToTuple(children).get(), node.Metadata().get());
  });
}

// The pickled form is flat, so that depth does not trouble `pickle`.
Ref Reduce(const Tree& tree, PyObject*) {
  std::vector<Ref> nodes;
  for (const Node& node : tree.nodes()) {
    nodes.push_back(Pair(node.Describe(), Own(PyLong_FromSize_t(node.arity))));
  }
  Ref list = MoveToList(nodes);
  return Own(Py_BuildValue("O(O)", restore_function, list.get()));
}

PyObject* Restore(PyObject*, PyObject* nodes) {
  return Guard([&] {
    Tree tree;
    for (const Ref& item : Collect(nodes)) {
      PyObject* description;
      Py_ssize_t arity;
      Ref pair = ToTuple(item.get());
      if (!PyArg_ParseTuple(pair.get(), "On", &description, &arity)) {
        throw PythonError();
      }
      tree.Append(Node::FromDescription(description, arity));
    }
    if (tree.num_roots() != 1) {
      Raise(PyExc_ValueError, "A pickled PyTreeDef has %zu roots, not one.",
            tree.num_roots());
    }
    return NewTreeDef(std::move(tree));
  });
}

PyObject* Flatten(PyObject*, PyObject* const* args, Py_ssize_t count) {
  return Guard([&] {
    if (count < 1 || count > 2) {
      Raise(PyExc_TypeError, "flatten takes a tree and, optionally, is_leaf.");
    }
    constexpr size_t kTypicalSize = 8;
    Tree tree;
    tree.Reserve(kTypicalSize);
    std::vector<Ref> leaves;
    leaves.reserve(kTypicalSize);
    bool has_predicate = count == 2 && args[1] != Py_None;
    tree.Flatten(args[0], has_predicate ? args[1] : nullptr, leaves);
    return Pair(MoveToList(leaves), NewTreeDef(std::move(tree)));
  });
}

PyObject* FlattenOneLevel(PyObject*, PyObject* object) {
  return Guard([&] {
    Node node = Node::Classify(object);
    if (node.kind == NodeKind::kLeaf) return Borrow(Py_None);
    Ref children = node.Open(object);
    Ref list = Own(PyList_New(0));
    for (PyObject* child : TupleItems(children.get())) {
      Check(PyList_Append(list.get(), child));
    }
    return Pair(list, node.Metadata());
  });
}

PyObject* MakeTreeDef(PyObject*, PyObject* args) {
  PyObject *description, *children;
  if (!PyArg_ParseTuple(args, "OO:make_treedef", &description, &children)) {
    return nullptr;
  }
  return Guard([&] {
    Tree tree;
    for (const Ref& child : Collect(children)) tree.Append(AsTree(child.get()));
    tree.Append(Node::FromDescription(description, tree.num_roots()));
    return NewTreeDef(std::move(tree));
  });
}

PyObject* Register(PyObject*, PyObject* args) {
  PyObject *type, *flatten, *unflatten;
  if (!PyArg_ParseTuple(args, "OOO:register_node", &type, &flatten,
                        &unflatten)) {
    return nullptr;
  }
  return Guard([&] {
    RegisterNode(type, flatten, unflatten);
    return Borrow(Py_None);
  });
}

}  // namespace

void AddPytrees(PyObject* module) {
  static PyGetSetDef properties[] = {{"num_leaves", GetNumLeaves, {}, {}, {}},
                                     {"num_nodes", GetNumNodes, {}, {}, {}},
                                     {}};
  static PyMethodDef methods[] = {
      {"unflatten", Method<Unflatten>, METH_O, {}},
      {"flatten_up_to", Method<FlattenUpTo>, METH_O, {}},
      {"from_iterable_tree", Method<FromIterableTree>, METH_O, {}},
      {"compose", Method<Compose>, METH_O, {}},
      {"children", Method<Children>, METH_NOARGS, {}},
      {"node_data", Method<NodeData>, METH_NOARGS, {}},
      {"walk", Method<Walk>, METH_VARARGS, {}},
      {"__reduce__", Method<Reduce>, METH_NOARGS, {}},
      {}};
  PyType_Slot slots[] = {
      Slot(Py_tp_dealloc, Dealloc),     Slot(Py_tp_traverse, Traverse),
      Slot(Py_tp_repr, Repr),           Slot(Py_tp_hash, Hash),
      Slot(Py_tp_richcompare, Compare), {Py_tp_getset, properties},
      {Py_tp_methods, methods},         {}};
  treedef_type =
      AddType(module, "jaxlib.runtime.native.PyTreeDef", sizeof(TreeDefObject),
              Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots);

  static PyMethodDef functions[] = {
      {"flatten", AsCFunction(Flatten), METH_FASTCALL, {}},
      {"flatten_one_level", FlattenOneLevel, METH_O, {}},
      {"make_treedef", MakeTreeDef, METH_VARARGS, {}},
      {"register_node", Register, METH_VARARGS, {}},
      {"_restore_treedef", Restore, METH_O, {}},
      {}};
  Check(PyModule_AddFunctions(module, functions));
  restore_function = Attribute(module, "_restore_treedef").release();
}

const Tree& AsTree(PyObject* object) {
  if (!Py_IS_TYPE(object, treedef_type)) {
    Raise(PyExc_TypeError, "Expected a PyTreeDef, got %R.", Py_TYPE(object));
  }
  return Self(object);
}

}  // namespace jaxlib
