// The bounds checks go in after optimisation, and must still speak of the accesses that the user wrote.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class PassInstrumentationCallbacks;
}

namespace treadle::compiler::bounds {

/// The attribute of a kernel that `check_bounds` has yet to see.
inline constexpr llvm::StringLiteral awaits_checks = "treadle-awaits-checks";

/// In such a kernel, keeps LLVM's passes from merging accesses, losing their lines or dropping a store that may be bad.
void keep_accesses(llvm::PassInstrumentationCallbacks& callbacks);

}  // namespace treadle::compiler::bounds
