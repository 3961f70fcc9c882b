#include "jaxlib/runtime/pytree_node.h"

#include <tuple>
#include <unordered_map>
#include <utility>

namespace jaxlib {
namespace {

// Never destroyed, since that would happen after the interpreter is gone.
auto& registry = *new std::unordered_map<PyTypeObject*, Registration>;

bool IsNamedTuple(PyTypeObject* type) {
  if (!PyType_HasFeature(type, Py_TPFLAGS_TUPLE_SUBCLASS)) return false;
  static PyObject* name = Own(PyUnicode_InternFromString("_fields")).release();
  PyObject* fields = PyObject_GetAttr(reinterpret_cast<PyObject*>(type), name);
  if (fields == nullptr && PyErr_ExceptionMatches(PyExc_AttributeError)) {
    PyErr_Clear();
    return false;
  }
  return static_cast<bool>(Own(fields));
}

Node ClassifyType(PyTypeObject* type) {
  Node node;
  if (type == &PyTuple_Type) {
    node.kind = NodeKind::kTuple;
  } else if (type == &PyList_Type) {
    node.kind = NodeKind::kList;
  } else if (type == &PyDict_Type) {
    node.kind = NodeKind::kDict;
  } else if (type == Py_TYPE(Py_None)) {
    node.kind = NodeKind::kNone;
  } else if (auto found = registry.find(type); found != registry.end()) {
    node.kind = NodeKind::kCustom;
    node.registration = &found->second;
  } else if (IsNamedTuple(type)) {
    node.kind = NodeKind::kNamedTuple;
    node.data = Borrow(reinterpret_cast<PyObject*>(type));
  }
  return node;
}

Ref SortedKeys(PyObject* dict) {
  Ref keys = Own(PyDict_Keys(dict));
  if (PyList_Sort(keys.get()) < 0) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw PythonError();
    RaiseFromPending(PyExc_ValueError,
                     "A dict in a pytree is flattened in the order of its "
                     "sorted keys, but these cannot be compared: %R. Use keys "
                     "of one type, or a collections.OrderedDict.",
                     keys.get());
  }
  return Own(PyList_AsTuple(keys.get()));
}

Ref ValuesAt(PyObject* dict, PyObject* keys) {
  Ref values = Own(PyTuple_New(PyTuple_GET_SIZE(keys)));
  Py_ssize_t i = 0;
  for (PyObject* key : TupleItems(keys)) {
    PyTuple_SET_ITEM(values.get(), i++,
                     Own(PyObject_GetItem(dict, key)).release());
  }
  return values;
}

// Returns the tuple of children, and the metadata.
std::pair<Ref, Ref> OpenCustom(const Registration& custom, PyObject* object) {
  Ref result = Call(custom.flatten.get(), object);
  if (PyList_Check(result.get())) result = Own(PyList_AsTuple(result.get()));
  if (!PyTuple_Check(result.get()) || PyTuple_GET_SIZE(result.get()) != 2) {
    Raise(PyExc_ValueError,
          "The flatten function of %R must return (children, metadata), but "
          "returned %R.",
          custom.type.get(), result.get());
  }
  PyObject* children = PyTuple_GET_ITEM(result.get(), 0);
  if (Py_TYPE(children)->tp_iter == nullptr && !PySequence_Check(children)) {
    Raise(PyExc_ValueError,
          "The flatten function of %R must return an iterable of children "
          "first, but returned %R.",
          custom.type.get(), children);
  }
  return {ToTuple(children), Borrow(PyTuple_GET_ITEM(result.get(), 1))};
}

}  // namespace

Node Node::Classify(PyObject* object) { return ClassifyType(Py_TYPE(object)); }

Node Node::FromDescription(PyObject* description, size_t arity) {
  Node node;
  if (description != Py_None) {
    if (!PyTuple_Check(description) || PyTuple_GET_SIZE(description) != 2 ||
        !PyType_Check(PyTuple_GET_ITEM(description, 0))) {
      Raise(PyExc_TypeError, "Node data is None or (type, metadata), not %R.",
            description);
    }
    PyObject* type = PyTuple_GET_ITEM(description, 0);
    PyObject* metadata = PyTuple_GET_ITEM(description, 1);
    node = ClassifyType(reinterpret_cast<PyTypeObject*>(type));
    if (node.kind == NodeKind::kLeaf) {
      Raise(PyExc_ValueError, "%R is not registered as a pytree node.", type);
    }
    if (node.kind == NodeKind::kCustom) node.data = Borrow(metadata);
    if (node.kind == NodeKind::kDict) {
      node.data = ToTuple(metadata);
    }
  }
  bool childless = node.kind == NodeKind::kLeaf || node.kind == NodeKind::kNone;
  if ((childless && arity != 0) ||
      (node.kind == NodeKind::kDict &&
       TupleItems(node.data.get()).size() != arity)) {
    Raise(PyExc_ValueError, "A node with data %R cannot have %zu children.",
          description, arity);
  }
  node.arity = arity;
  return node;
}

Ref Node::Open(PyObject* object) {
  // Always a tuple, because user code may change a list or dict mid-way.
  Ref children;
  switch (kind) {
    case NodeKind::kLeaf:
    case NodeKind::kNone:
      children = Own(PyTuple_New(0));
      break;
    case NodeKind::kTuple:
    case NodeKind::kNamedTuple:
      children = Borrow(object);
      break;
    case NodeKind::kList:
      children = Own(PyList_AsTuple(object));
      break;
    case NodeKind::kDict:
      data = SortedKeys(object);
      children = ValuesAt(object, data.get());
      break;
    case NodeKind::kCustom:
      std::tie(children, data) = OpenCustom(*registration, object);
      break;
  }
  arity = PyTuple_GET_SIZE(children.get());
  return children;
}

Ref Node::Build(std::span<Ref> children) const {
  switch (kind) {
    case NodeKind::kTuple:
      return MoveToTuple(children);
    case NodeKind::kNamedTuple:
      return Own(EnterPython(PyObject_CallObject, data.get(),
                             MoveToTuple(children).get()));
    case NodeKind::kList:
      return MoveToList(children);
    case NodeKind::kDict: {
      Ref dict = Own(PyDict_New());
      for (size_t i = 0; i < children.size(); ++i) {
        Check(PyDict_SetItem(dict.get(), PyTuple_GET_ITEM(data.get(), i),
                             children[i].get()));
      }
      return dict;
    }
    case NodeKind::kCustom:
      return Call(registration->unflatten.get(), data.get(),
                  MoveToTuple(children).get());
    default:
      return Borrow(Py_None);
  }
}

PyObject* Node::Type() const {
  switch (kind) {
    case NodeKind::kNone:
      return reinterpret_cast<PyObject*>(Py_TYPE(Py_None));
    case NodeKind::kTuple:
      return reinterpret_cast<PyObject*>(&PyTuple_Type);
    case NodeKind::kNamedTuple:
      return data.get();
    case NodeKind::kList:
      return reinterpret_cast<PyObject*>(&PyList_Type);
    case NodeKind::kDict:
      return reinterpret_cast<PyObject*>(&PyDict_Type);
    case NodeKind::kCustom:
      return registration->type.get();
    default:
      return nullptr;
  }
}

Ref Node::Metadata() const {
  if (kind == NodeKind::kDict) return Own(PySequence_List(data.get()));
  return data ? data : Borrow(Py_None);
}

Ref Node::Describe() const {
  if (kind == NodeKind::kLeaf) return Borrow(Py_None);
  Ref metadata = kind == NodeKind::kNamedTuple ? Borrow(Py_None) : Metadata();
  return Own(PyTuple_Pack(2, Type(), metadata.get()));
}

void RegisterNode(PyObject* type, PyObject* flatten, PyObject* unflatten) {
  if (!PyType_Check(type) || !PyCallable_Check(flatten) ||
      !PyCallable_Check(unflatten)) {
    Raise(PyExc_TypeError,
          "A pytree node is registered with a class and two functions, but "
          "got %R, %R and %R.",
          type, flatten, unflatten);
  }
  auto* key = reinterpret_cast<PyTypeObject*>(type);
  NodeKind kind = ClassifyType(key).kind;
  if (kind != NodeKind::kLeaf && kind != NodeKind::kNamedTuple) {
    Raise(PyExc_ValueError,
          "Duplicate registration: %R is already a pytree node.", type);
  }
  registry.try_emplace(
      key, Registration{Borrow(type), Borrow(flatten), Borrow(unflatten)});
}

}  // namespace jaxlib
