// Errors in the user's terms. hub.hpp declares `fail` and `source_line`.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace llvm {
class Module;
}

namespace treadle::compiler {

/// Notes that `file` belongs to a library, so that errors inside it are shown at the user's line that led there.
void mark_library_file(llvm::Module& module, llvm::StringRef file);

/// Whether `mark_library_file` was given `file`.
bool is_library_file(const llvm::Module& module, llvm::StringRef file);

/// A function's or variable's own name in the source, given its symbol.
std::string source_name(llvm::StringRef symbol);

}  // namespace treadle::compiler
