// A pointer takes 8 bytes in a kernel and, as a span, 16 in the argument block. So an argument has two layouts.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/frontend/frontend.hpp"

namespace treadle::compiler::dialects {

/// A type from `reflect_pointers` as the host passes it: with room for spans, and with vectors as arrays.
TypeInfo for_host(TypeInfo written);

/// The root of the buffer whose span lies at `offset` in the block.
llvm::Value* buffer_root(const Entry& entry, uint32_t offset);

/// Copies the value of type `passed` at `offset` in the block to `destination`, whose type is `written`.
void unpack(llvm::IRBuilderBase& builder, const Entry& entry, const TypeInfo& passed, uint32_t offset,
            const TypeInfo& written, llvm::Value* destination);

}  // namespace treadle::compiler::dialects
