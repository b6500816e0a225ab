// Compiled kernels kept between runs.
#pragma once

#include <functional>

#include "compiler/frontend/frontend.hpp"

namespace treadle::compiler {

/// The kernel that `generate` makes from `module`, taken from `options.cache` if this same compiler made it before.
/// A cache that is damaged or cannot be written costs time and nothing else.
bundle::Kernel cached(const llvm::Module& module, const Entry& entry, const Options& options,
                      const std::function<bundle::Kernel()>& generate);

}  // namespace treadle::compiler
