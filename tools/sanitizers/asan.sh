#!/bin/sh
# Runs a test under AddressSanitizer and UndefinedBehaviorSanitizer.
export LD_LIBRARY_PATH="$TEST_SRCDIR/sanitizer_runtimes"
export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS-}"

if [ -n "${JAX_TEST_FILES-}" ]; then
  # Python is not linked to the runtime, which must load first. LD_PRELOAD splits at
  # spaces and LD_LIBRARY_PATH does not, so only the latter holds a path.
  export LD_PRELOAD=libasan.so.8
  # Python's own allocator would hide the use of a freed object.
  export PYTHONMALLOC=malloc
  # A report ends the process, and whatever pytest had captured would be lost with it.
  export PYTEST_ADDOPTS="--capture=sys ${PYTEST_ADDOPTS-}"
  # Python frees little at exit, and a request too large must raise MemoryError.
  export ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:${ASAN_OPTIONS-}"
fi
exec "$@"
