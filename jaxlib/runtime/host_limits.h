// How much of the machine this process may use.

#ifndef JAXLIB_RUNTIME_HOST_LIMITS_H_
#define JAXLIB_RUNTIME_HOST_LIMITS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace jaxlib {

// The CPUs in the process's affinity mask, capped by its cgroup's quota.
int UsableCpuCount();

// RAM and swap, with RAM capped by the cgroup's limit.
int64_t UsableMemoryBytes();

// Where Linux describes control groups, of version 1 or 2.
struct CgroupFiles {
  std::string membership = "/proc/self/cgroup";
  std::string mount = "/sys/fs/cgroup";
};

// The tightest limit on the process's cgroup and its ancestors, if any. A
// fraction of a CPU is rounded up.
std::optional<int64_t> CgroupCpuLimit(const CgroupFiles& files);
std::optional<int64_t> CgroupMemoryLimit(const CgroupFiles& files);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_HOST_LIMITS_H_
