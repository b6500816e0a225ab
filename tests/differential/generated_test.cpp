// Generated programs give on every device what the host compiler gives.
#include <programs.cpp>  // NOLINT(bugprone-suspicious-include): the host's build of the kernels

#include "differential/compare.hpp"
#include "programs.treadle.hpp"
#include "support/devices.hpp"

using Generated = treadle::test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Generated);

TEST_P(Generated, ProgramsMatchTheHost) { differential::expect_as_on_host(device(), kernels::programs, programs); }
