// Gangs: the threads of a workgroup that run together, as the lanes of one or more vectors.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler::cpu {

/// How a workgroup's threads are dealt to gangs.
///
/// A gang has `parts()` parts of `lanes` threads each. A part is one vector: a stretch of one row of the group. The
/// parts run the same instructions side by side, so that each hides the latency of the others.
struct Gang {
  unsigned lanes = 1;
  /// Parts along a row and across rows, both powers of two. The low bits of a part's index count along the row.
  unsigned parts_x = 1, parts_y = 1;
  /// Gangs in a workgroup, or in one sweep of it.
  unsigned count = 1;
  /// Where threads never meet, a sweep runs one row of each of the neighbouring workgroups, which streams through
  /// memory. Otherwise there is one, of whole workgroups.
  unsigned sweeps = 1;
  /// Whether the whole group, x fastest, counts as one row.
  bool flat = false;

  unsigned parts() const { return parts_x * parts_y; }
  unsigned threads() const { return lanes * parts(); }
  /// The bits of a part's index.
  unsigned all_parts() const { return parts() - 1; }
};

/// What the CPU's passes add to the hub's vocabulary, as calls of functions named "gang.NAME".
enum class Op : uint8_t {
  lane,      ///< i32 (): this thread's place in its part
  part,      ///< i32 (i32 bits): those bits of its part's index
  index,     ///< i32 (): its gang's place in the workgroup
  sweep,     ///< i32 (): the row that its gang runs, where there are several sweeps
  scratch,   ///< ptr (i1 dynamic): the call's working memory, or the dynamic workgroup memory after it
  check,     ///< void (i1 ok, ptr report, ...): unless `ok`, calls `report(...)` for one thread and ends the call
  mask,      ///< void (i1 active): the rest of the block acts only in the threads that are active
  any,       ///< i1 (i1): whether the argument holds in any thread of the gang
  prefetch,  ///< void (ptr): an address that will be wanted soon, and need not be valid
  assembly,  ///< void (ptr, i64): the call's `native_text`, once, with the first thread's operands
  leaders,  ///< void (i1 more, i1 side): the block's branch sends all but the first threads to successor `side`; `more`
            ///< says whether the next gang has any of the first
};

/// The operation that `value` calls, if any.
std::optional<Op> op_of(const llvm::Value& value);

/// Calls an operation at the builder's position.
llvm::CallInst* call_op(llvm::IRBuilderBase& builder, Op op, llvm::ArrayRef<llvm::Value*> arguments = {});

/// Replaces every call of `op` in `function` with what `make` builds just before it.
void replace_op(llvm::Function& function, Op op,
                llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, llvm::CallInst&)> make);

/// Whether `value` is loaded from a fixed place in the argument block.
bool is_argument(const llvm::Value& value);

/// `Op::lane`, or zero where it can be nothing else.
llvm::Value* lane_index(llvm::IRBuilderBase& builder, const Gang& gang);

/// `Op::part`, or zero where it can be nothing else.
llvm::Value* part_index(llvm::IRBuilderBase& builder, unsigned bits);

/// `Op::index`, or zero where it can be nothing else.
llvm::Value* gang_index(llvm::IRBuilderBase& builder, const Gang& gang);

/// This thread's place in its gang, as an i64.
llvm::Value* place_in_gang(llvm::IRBuilderBase& builder, const Gang& gang);

/// The working memory of one call.
class Scratch {
 public:
  /// Sets `bytes` aside, aligned to `alignment`, and gives their offset. Throws `CompileError` if there is no room.
  uint64_t take(uint64_t bytes, uint64_t alignment = cache_line);
  /// All that was taken, in whole cache lines.
  uint32_t bytes() const { return llvm::alignTo(end_, cache_line); }
  /// The address `offset` bytes into it.
  static llvm::Value* address(llvm::IRBuilderBase& builder, llvm::Value* offset, bool dynamic = false);

  /// The alignment of the whole.
  static constexpr uint64_t cache_line = 64;

 private:
  uint64_t end_ = 0;
};

}  // namespace treadle::compiler::cpu
