// How a front end without source ranges tells `anchor_subgroup_operations` which loops a call is written inside.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace treadle::compiler {

/// The metadata, a distinct node, on the branch that ends a loop's header.
inline constexpr llvm::StringLiteral loop_mark = "treadle.loop";

/// The metadata on a call that lists those nodes.
inline constexpr llvm::StringLiteral enclosing_loops = "treadle.enclosing_loops";

}  // namespace treadle::compiler
