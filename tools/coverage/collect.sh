#!/bin/sh
# Bazel's --coverage_output_generator: joins the LCOV files that one test left behind.
# It is a shell script so that no test needs a second Python in its sandbox.
set -eu

for argument in "$@"; do
  case $argument in
    --coverage_dir=*) folder=${argument#*=} ;;
    --output_file=*) output=${argument#*=} ;;
  esac
done
for file in "$folder"/*.dat; do
  if [ -f "$file" ] && [ "$file" != "$output" ]; then cat "$file"; fi
done >"$output"
