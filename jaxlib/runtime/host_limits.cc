#include "jaxlib/runtime/host_limits.h"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <limits>
#include <vector>

namespace jaxlib {
namespace {

// The first two numbers of a file. One that is missing, or "max", reads as -1.
std::array<int64_t, 2> ReadNumbers(const std::string& path) {
  std::array<int64_t, 2> numbers = {-1, -1};
  if (FILE* file = std::fopen(path.c_str(), "re")) {
    for (int64_t& number : numbers) {
      if (std::fscanf(file, "%" SCNd64, &number) != 1) break;
    }
    std::fclose(file);
  }
  return numbers;
}

// The folders of the process's cgroup and its ancestors. In a container some
// of them do not exist, since the mount starts part of the way down.
std::vector<std::string> CgroupFolders(const CgroupFiles& files,
                                       const std::string& controller) {
  std::vector<std::string> folders;
  FILE* file = std::fopen(files.membership.c_str(), "re");
  if (file == nullptr) return folders;
  char text[4096];
  while (std::fgets(text, sizeof(text), file) != nullptr) {
    // A line is "id:controller,controller:path", with no controller in v2.
    std::string line(text, std::strcspn(text, "\n"));
    size_t first = line.find(':');
    size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    std::string names = line.substr(first + 1, second - first - 1);
    std::string root = files.mount;
    if (!names.empty()) {
      if (("," + names + ",").find("," + controller + ",") == names.npos) {
        continue;
      }
      root += "/" + controller;
    }
    for (std::string path = line.substr(second + 1); path.starts_with('/');
         path.erase(path.rfind('/'))) {
      folders.push_back(root + path);
    }
    folders.push_back(root);
  }
  std::fclose(file);
  return folders;
}

void Tighten(std::optional<int64_t>& limit, int64_t value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

}  // namespace

std::optional<int64_t> CgroupCpuLimit(const CgroupFiles& files) {
  std::optional<int64_t> limit;
  for (const std::string& folder : CgroupFolders(files, "cpu")) {
    auto [quota, period] = ReadNumbers(folder + "/cpu.max");
    if (quota < 0) {
      quota = ReadNumbers(folder + "/cpu.cfs_quota_us")[0];
      period = ReadNumbers(folder + "/cpu.cfs_period_us")[0];
    }
    if (quota > 0 && period > 0) Tighten(limit, (quota - 1) / period + 1);
  }
  return limit;
}

std::optional<int64_t> CgroupMemoryLimit(const CgroupFiles& files) {
  std::optional<int64_t> limit;
  for (const std::string& folder : CgroupFolders(files, "memory")) {
    Tighten(limit, ReadNumbers(folder + "/memory.max")[0]);
    Tighten(limit, ReadNumbers(folder + "/memory.limit_in_bytes")[0]);
  }
  return limit;
}

int UsableCpuCount() {
  // One `cpu_set_t` holds 1,024 CPUs; Linux supports 8,192.
  cpu_set_t mask[8];
  int64_t count = sched_getaffinity(getpid(), sizeof(mask), mask) == 0
                      ? CPU_COUNT_S(sizeof(mask), mask)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  count = std::min(count, CgroupCpuLimit({}).value_or(count));
  return static_cast<int>(std::max<int64_t>(count, 1));
}

int64_t UsableMemoryBytes() {
  struct sysinfo info;
  if (sysinfo(&info) != 0) return std::numeric_limits<int64_t>::max() / 2;
  auto ram = static_cast<int64_t>(info.totalram * info.mem_unit);
  auto swap = static_cast<int64_t>(info.totalswap * info.mem_unit);
  return std::min(ram, CgroupMemoryLimit({}).value_or(ram)) + swap;
}

}  // namespace jaxlib
