// Questions about the device that the compiler answers, so that the branches not taken fold away.
#pragma once

#include <treadle/feature.hpp>
#include <treadle/kernel/builtins.hpp>

namespace treadle::target {

/// Whether this code is being generated for devices with `feature`. Asking makes the compiler generate both forms.
inline bool has(Feature feature) { return builtin::treadle_has(static_cast<uint32_t>(feature)); }

/// Limits the kernel to devices with `feature`; on others, launching it throws `Unsupported`.
inline void require(Feature feature) { builtin::treadle_require(static_cast<uint32_t>(feature)); }

}  // namespace treadle::target
