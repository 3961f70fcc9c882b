// A bounded map from call signatures to fast paths.
//
// The GIL guards it, but comparing or freeing an entry runs Python code, during
// which any thread may change the cache. So entries are shared, and are only
// compared or freed while the map is not being walked.

#ifndef JAXLIB_RUNTIME_JIT_CACHE_H_
#define JAXLIB_RUNTIME_JIT_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "jaxlib/runtime/call_signature.h"
#include "jaxlib/runtime/fast_path.h"
#include "jaxlib/runtime/python.h"

namespace jaxlib {

class JitCache {
 public:
  struct Entry {
    CallSignature signature;
    FastPath path;
    uint64_t last_use;
  };

  explicit JitCache(size_t capacity) : capacity_(capacity) {}

  // Null if there is none.
  std::shared_ptr<const Entry> Find(const CallSignature& signature);

  // Does nothing if the signature is present. When full, drops the least
  // recently used entry.
  void Insert(CallSignature signature, FastPath path);

  void Clear();
  size_t size() const { return entries_.size(); }

  // Changes with each `Clear`.
  uint64_t generation() const { return generation_; }

  int Traverse(visitproc visit, void* arg) const;

 private:
  size_t capacity_;
  uint64_t clock_ = 0;
  uint64_t generation_ = 0;
  std::unordered_multimap<size_t, std::shared_ptr<Entry>> entries_;
};

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_JIT_CACHE_H_
