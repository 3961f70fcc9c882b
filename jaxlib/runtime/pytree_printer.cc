#include "jaxlib/runtime/pytree_printer.h"

#include <span>
#include <utility>
#include <vector>

#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/pytree_node.h"

namespace jaxlib {
namespace {

// The text before a node's children and the text after them.
std::pair<std::string, std::string> Brackets(const Node& node) {
  auto name = [&] { return ToUtf8(Attribute(node.Type(), "__name__")); };
  switch (node.kind) {
    case NodeKind::kLeaf:
      return {"*", ""};
    case NodeKind::kNone:
      return {"None", ""};
    case NodeKind::kTuple:
      return {"(", node.arity == 1 ? ",)" : ")"};
    case NodeKind::kList:
      return {"[", "]"};
    case NodeKind::kDict:
      return {"{", "}"};
    case NodeKind::kNamedTuple:
      return {"CustomNode(namedtuple[" + name() + "], [", "])"};
    case NodeKind::kCustom:
      break;
  }
  std::string metadata = ToUtf8(Own(PyObject_Str(node.data.get())));
  return {"CustomNode(" + name() + "[" + metadata + "], [", "])"};
}

}  // namespace

// Writes the pieces from right to left, the order of post-order read backwards.
std::string PrintTree(const Tree& tree) {
  struct OpenNode {
    const Node* node;
    std::string opening;
    size_t unprinted;
  };
  std::vector<OpenNode> path;
  std::string reversed;
  auto write = [&](const std::string& piece) {
    reversed.append(piece.rbegin(), piece.rend());
  };
  std::span<const Node> nodes = tree.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    auto [opening, closing] = Brackets(*node);
    write(closing);
    path.push_back({&*node, std::move(opening), node->arity});
    while (path.back().unprinted == 0) {
      write(path.back().opening);
      path.pop_back();
      if (path.empty()) break;
      OpenNode& parent = path.back();
      size_t index = --parent.unprinted;
      if (parent.node->kind == NodeKind::kDict) {
        PyObject* key = TupleItems(parent.node->data.get())[index];
        write(ToUtf8(Own(PyObject_Repr(key))) + ": ");
      }
      if (index > 0) write(", ");
    }
  }
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace jaxlib
