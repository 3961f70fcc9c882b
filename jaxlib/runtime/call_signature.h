// Splits a call into its leaves and a cache key: all that, besides the leaves'
// values, can change the program that the call runs.

#ifndef JAXLIB_RUNTIME_CALL_SIGNATURE_H_
#define JAXLIB_RUNTIME_CALL_SIGNATURE_H_

#include <cstddef>
#include <vector>

#include "jaxlib/runtime/python.h"
#include "jaxlib/runtime/pytree.h"

namespace jaxlib {

struct StaticArguments {
  std::vector<Py_ssize_t> positions;  // Negative ones count from the end.
  std::vector<Ref> names;
};

// The arguments of a vectorcall.
struct CallArguments {
  PyObject* const* values;  // The positional ones, then the named ones.
  size_t positional_count;
  PyObject* names;  // A tuple, or null.
};

class CallSignature {
 public:
  // Fills in this new signature and `leaves`. Returns false if the call has no
  // key. `function_name` is for errors.
  bool Parse(PyObject* function_name, const StaticArguments& statics,
             const CallArguments& call, std::vector<Ref>& leaves);

  size_t hash() const { return hash_; }

  // May run Python code.
  bool Equals(const CallSignature& other) const;

  int Traverse(visitproc visit, void* arg) const;

 private:
  // The key is a sequence of parts. Two match if their words are equal and
  // their objects are identical or, where `by_equality` is set, equal.
  struct Part {
    size_t word;
    Ref object;
    bool by_equality;
  };

  void AddIdentical(PyObject* object, size_t word = 0);
  void AddEqual(PyObject* object, size_t hash);
  void AddHashed(PyObject* object);
  void AddStatic(PyObject* value, int depth);
  bool AddLeaf(PyObject* leaf);

  Tree dynamic_arguments_;
  std::vector<Part> parts_;
  size_t hash_ = 0;
};

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_CALL_SIGNATURE_H_
