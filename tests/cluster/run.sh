#!/usr/bin/env bash
# run.sh PROGRAMS [GTEST OPTIONS]: runs the cluster's tests where Ray can reach nothing else. 77 means skipped.
programs=$1
shift
# The example's model cannot be downloaded in there. Its test says if it is missing.
"$programs/embed" --device cpu text >/dev/null 2>&1

"$(dirname "$0")/../../scripts/isolated.sh" "$programs/test_cluster" "$@"
status=$?
[[ $status == 77 && ,${TREADLE_TEST_REQUIRE:-}, == *,ray,* ]] && exit 1
exit $status
