// The binary layout of the records that DLPack capsules point to.

#ifndef JAXLIB_RUNTIME_DLPACK_LAYOUT_H_
#define JAXLIB_RUNTIME_DLPACK_LAYOUT_H_

#include <cstdint>

namespace jaxlib::dlpack {

inline constexpr int32_t kCpu = 1;
inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint64_t kReadOnly = 1;
inline constexpr uint64_t kCopied = 2;

enum Kind : uint8_t {
  kInt = 0,
  kUInt = 1,
  kFloat = 2,
  kBFloat = 4,
  kComplex = 5,
  kBool = 6,
};

struct View {
  void* data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t kind, bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  // In elements. Null means dense and row-major.
  uint64_t byte_offset;
};
static_assert(sizeof(View) == 48);

// A consumer renames the capsule, and then owes a call of `deleter`.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  View view;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  View view;
};

}  // namespace jaxlib::dlpack

#endif  // JAXLIB_RUNTIME_DLPACK_LAYOUT_H_
