#!/bin/sh
# Runs a C++ test under ThreadSanitizer.
export LD_LIBRARY_PATH="$TEST_SRCDIR/sanitizer_runtimes"
export TSAN_OPTIONS="halt_on_error=1:${TSAN_OPTIONS-}"
exec "$@"
