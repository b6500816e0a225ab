#!/usr/bin/env bash
# Runs the kit's tests on every device present. The Python tests need numpy, ml_dtypes, onnx 1.24, pytest and
# pytest-xdist.
# GTEST_FILTER, such as '*/cuda*', and PYTEST_ADDOPTS, such as '--devices cuda', narrow them.
cd "$(dirname "$0")" || exit
failed=()
for program in bin/test_*; do
  echo "== ${program##*/}"
  "$program" --gtest_brief=1 || failed+=("${program##*/}")
done
[[ ! -d tests/python ]] || PYTHONPATH=$PWD/python python3 -B -m pytest -q -n auto tests/python || failed+=(python)
((${#failed[@]} == 0)) && echo "All passed" && exit
echo "Failed: ${failed[*]}"
exit 1
