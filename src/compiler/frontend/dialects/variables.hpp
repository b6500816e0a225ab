// The variables of a file that live on the device and that the host sets or reads, as with `cudaMemcpyToSymbol`.
#pragma once

#include <vector>

namespace clang {
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace treadle::compiler::dialects {

/// Those that `kernel` can reach and that start with no value or as zero, in the order of their declarations.
std::vector<const clang::VarDecl*> variables_for_host(const clang::FunctionDecl& kernel);

}  // namespace treadle::compiler::dialects
