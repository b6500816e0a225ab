// The checks that a kernel asks for with `treadle::check_index`.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler::bounds {

/// The operands of such a check, once `name_index_checks` has run: i1, i32, i64 and i32.
enum IndexOperand : uint8_t { index_valid, index_position, index_value, index_size };

/// The attribute of such a check that holds the name of the indices.
inline constexpr llvm::StringLiteral index_name = "treadle-name";

/// The attribute of one that stands for a failed assertion. Its name is the condition, and its position, size and value
/// are the thread's x, y and z.
inline constexpr llvm::StringLiteral index_asserts = "treadle-asserts";

/// Whether `instruction` is such a check.
bool is_index_check(const llvm::Instruction& instruction);

/// All of them, in layout order.
std::vector<llvm::CallInst*> index_checks(llvm::Function& function);

/// Moves each check's name from its last operand to `index_name`, so that no later pass meets the pointer.
void name_index_checks(llvm::Function& function);

/// Makes the checks of a kernel that has no others, which `check_bounds` would do. Takes and leaves hub form.
void check_indices(const Unit& unit);

}  // namespace treadle::compiler::bounds
