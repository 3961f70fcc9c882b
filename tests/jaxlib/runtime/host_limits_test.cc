#include "jaxlib/runtime/host_limits.h"

#include <stdlib.h>

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <utility>

#include "tests/jaxlib/runtime/check.h"

namespace jaxlib {
namespace {

namespace fs = std::filesystem;

// A temporary folder that stands in for the kernel's files.
class FakeCgroups {
 public:
  FakeCgroups(const char* membership,
              std::initializer_list<std::pair<const char*, const char*>> tree) {
    std::string pattern = fs::temp_directory_path() / "cgroups-XXXXXX";
    CHECK(mkdtemp(pattern.data()) != nullptr);
    root_ = pattern;
    std::ofstream(root_ / "membership") << membership;
    for (auto [name, text] : tree) {
      fs::create_directories((root_ / name).parent_path());
      std::ofstream(root_ / name) << text;
    }
  }
  ~FakeCgroups() { fs::remove_all(root_); }

  CgroupFiles files() const { return {root_ / "membership", root_}; }

 private:
  fs::path root_;
};

void TestVersion2TakesTheTightestAncestor() {
  FakeCgroups fake("0::/a/b\n", {{"cpu.max", "max 100000\n"},
                                 {"a/cpu.max", "250000 100000\n"},
                                 {"a/b/cpu.max", "800000 100000\n"},
                                 {"a/memory.max", "max\n"},
                                 {"a/b/memory.max", "4096\n"}});
  CHECK(CgroupCpuLimit(fake.files()) == 3);
  CHECK(CgroupMemoryLimit(fake.files()) == 4096);
}

void TestVersion1InAContainer() {
  FakeCgroups fake("5:cpuset:/\n4:cpu,cpuacct:/docker/x\n3:memory:/docker/x\n",
                   {{"cpu/cpu.cfs_quota_us", "50000\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"},
                    {"memory/memory.limit_in_bytes", "8192\n"}});
  CHECK(CgroupCpuLimit(fake.files()) == 1);
  CHECK(CgroupMemoryLimit(fake.files()) == 8192);
}

void TestNoLimit() {
  FakeCgroups fake("garbage\n\n0::/\n1:cpu:/\n",
                   {{"cpu.max", "max 100000\n"},
                    {"memory.max", ""},
                    {"cpu/cpu.cfs_quota_us", "-1\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"}});
  CHECK(!CgroupCpuLimit(fake.files()));
  CHECK(!CgroupMemoryLimit(fake.files()));
  CHECK(!CgroupCpuLimit({fake.files().mount + "/missing", ""}));
}

}  // namespace
}  // namespace jaxlib

int main() {
  jaxlib::TestVersion2TakesTheTightestAncestor();
  jaxlib::TestVersion1InAContainer();
  jaxlib::TestNoLimit();
}
