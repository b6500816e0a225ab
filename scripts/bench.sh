#!/usr/bin/env bash
# Runs both benchmarks: the runtime's, in C++, and the library's, in Python. Each takes the cases that it knows.
# Expects the folder with bin/ and python/ in $TREADLE_BUILT; in the kit that is this one.
here=$(dirname "$0")
built=${TREADLE_BUILT:-$here}
library=$here/library
[[ -d $library ]] || library=$here/../bench/library
no_case=3

runtime=$no_case
[[ " $* " == *" --sweep"* ]] || { "$built/bin/bench" "$@"; runtime=$?; }
python=$no_case
[[ ! -d $built/python/treadle ]] || { PYTHONPATH=$built/python python3 -B "$library" "$@"; python=$?; }
case $runtime$python in
  "$no_case$no_case") echo "bench: no case matches; see --help" >&2 && exit 1 ;;
  [0$no_case][0$no_case]) ;;
  *) exit 1 ;;
esac
