// The passes that bring a kernel from hub form to what shading languages can say. legalize.cpp sets their order.
#pragma once

#include <vector>

#include "compiler/hub.hpp"

namespace treadle::compiler::shader {

/// How a kernel reaches its buffers, and so what a position in one counts.
enum class Buffers : uint8_t {
  addresses,  ///< an i64 address
  bytes,      ///< an i64 count of bytes from the buffer's start, which the dialect finds
  words,      ///< an i32 index into a binding of one, two or four i32; nothing narrower is reached, in any memory
};

/// What the device does in one instruction. The rest is spelled out in simpler ones.
struct Abilities {
  Buffers buffers = Buffers::addresses;
  /// Subgroups of more than one lane.
  bool subgroups = true;
  /// Atomic minimum and maximum of signed integers.
  bool signed_atomics = true;
  /// Barriers that the language's own analysis cannot show to be reached by all threads together.
  bool unproved_barriers = true;
  /// Atomic addition of floats in buffers.
  bool float_atomics = false;
  /// Conversion to f16 that rounds to nearest even.
  bool f16_rounding = false;
  /// `Builtin::dot4`.
  bool packed_dot = false;
};

/// A root other than a buffer, as the array of unsigned words, or of vectors of them, that stands for it.
struct Array {
  llvm::Value* root;
  Space space;
  llvm::Type* element;
  /// 0 for the workgroup memory sized at launch.
  uint64_t count;
  /// The elements of a constant array.
  std::vector<llvm::Constant*> values;
};

/// Runs every pass below. The result is what `print` takes.
std::vector<Array> legalize(const Unit& unit, const Abilities& abilities);

/// Derives local ids from subgroups and lanes, because no shading language promises how those relate. The workgroup
/// must then be declared with all its threads along x.
void number_threads_by_lane(llvm::Function& function, const std::array<uint32_t, 3>& group_size);

/// The size with which a legalized kernel declares its workgroup.
std::array<uint32_t, 3> declared_group_size(const Unit& unit);

/// Makes each thread a subgroup of its own, which leaves no subgroup builtin.
void fold_subgroups(llvm::Function& function, const std::array<uint32_t, 3>& group_size);

/// Leaves only the atomics that shaders have, on integers of one width to a workgroup root. Others become
/// compare-and-swap loops.
void lower_atomics(llvm::Function& function, const Abilities& abilities);

/// Makes all `threads` of a workgroup reach each barrier together, those that have returned included. Leaves the
/// kernel alone if they do already. `provably` is for `prove_barriers` to follow.
void make_barriers_uniform(llvm::Function& function, uint32_t threads, bool provably);

/// Shapes the kernel so that WGSL's analysis of the printed statements finds each barrier uniform.
void prove_barriers(llvm::Function& function, uint32_t threads);

/// Replaces every pointer by an element of one of the returned arrays (`getelementptr` with a zero, an i32 index and
/// perhaps a component) or by a position in a buffer (`getelementptr` with that alone). Accesses are scalars or vectors
/// of two or four i32.
std::vector<Array> lower_memory(const Unit& unit, Buffers buffers);

/// The workgroup memory that `arrays` take if each is padded to a multiple of 16 bytes.
uint32_t padded_shared_bytes(const std::vector<Array>& arrays);

/// The type that a load, a store or an atomic reaches its memory at.
const llvm::Type& accessed_type(const llvm::Instruction& access);

/// The root that a load, a store or an atomic reaches after that.
llvm::Value& root_of(llvm::Instruction& access);

/// Rewrites the operations that shading languages lack or define differently, and fuses the products and sums that
/// may be fused, so that every other can be marked exact.
void lower_arithmetic(llvm::Function& function, const Abilities& abilities);

}  // namespace treadle::compiler::shader
