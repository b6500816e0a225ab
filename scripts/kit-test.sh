#!/usr/bin/env bash
# Runs the kit's tests on every device present. Arguments are GoogleTest's, such as --gtest_filter='*/cuda*'.
failed=()
for program in "$(dirname "$0")"/bin/test_*; do
  echo "== ${program##*/}"
  "$program" --gtest_brief=1 "$@" || failed+=("${program##*/}")
done
((${#failed[@]} == 0)) && echo "All passed" && exit
echo "Failed: ${failed[*]}"
exit 1
