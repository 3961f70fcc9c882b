#include "jaxlib/runtime/jit_cache.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace jaxlib {

std::shared_ptr<const JitCache::Entry> JitCache::Find(
    const CallSignature& signature) {
  auto [begin, end] = entries_.equal_range(signature.hash());
  if (begin == end) return nullptr;
  // Several share a hash if they differ only in the metadata of a pytree.
  std::shared_ptr<Entry> first = begin->second;
  std::vector<std::shared_ptr<Entry>> others;
  while (++begin != end) others.push_back(begin->second);

  auto matches = [&](const std::shared_ptr<Entry>& entry) {
    if (!entry->signature.Equals(signature)) return false;
    entry->last_use = ++clock_;
    return true;
  };
  if (matches(first)) return first;
  auto found = std::ranges::find_if(others, matches);
  return found == others.end() ? nullptr : *found;
}

void JitCache::Insert(CallSignature signature, FastPath path) {
  if (capacity_ == 0 || Find(signature)) return;
  std::shared_ptr<Entry> evicted;
  if (entries_.size() >= capacity_) {
    // A scan costs little beside the trace that produced the new entry.
    auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& item) { return item.second->last_use; });
    evicted = std::move(oldest->second);
    entries_.erase(oldest);
  }
  size_t hash = signature.hash();
  entries_.emplace(hash, std::make_shared<Entry>(Entry{
                             std::move(signature), std::move(path), ++clock_}));
}

void JitCache::Clear() {
  ++generation_;
  decltype(entries_) dropped;
  dropped.swap(entries_);
}

int JitCache::Traverse(visitproc visit, void* arg) const {
  for (const auto& [hash, entry] : entries_) {
    if (int status = entry->signature.Traverse(visit, arg)) return status;
    if (int status = entry->path.Traverse(visit, arg)) return status;
  }
  return 0;
}

}  // namespace jaxlib
