// The hub: the subset of LLVM IR that every front end arrives at and every target starts from.
//
// A kernel is one function, `void (ptr %block, ptr %address...)`, alone in its module:
//
// - `%block` is the read-only argument block of abi.hpp. Each further parameter stands for device memory, whose 64-bit
//   address the target loads from the block at `address_offset(parameter)`. These may alias.
// - Values are i1, i8, i16, i32, i64, float or double. There are no vectors, and no aggregates but the results of
//   `cmpxchg` and of native statements, which only `extractvalue` uses. An f16 is an i16.
// - Every pointer is in address space 0 and is a root, or `getelementptr i8, ptr root, i64 offset`. No pointer is
//   stored, loaded, compared, selected or merged by a phi. `locate` gives the two parts.
// - Memory is reached by `load`, `store`, `atomicrmw`, `cmpxchg` and native statements alone, at natural alignment or
//   better, never as i1. One root may be reached at several widths and types. Atomics are 32 or 64 bits wide.
// - Control flow is reducible and uses `br`, and one `ret`. Loops have a preheader, one latch and dedicated exits.
// - Calls go to the builtins of `Builtin`, or to these intrinsics: fabs, copysign, sqrt, fma, fmuladd, floor, ceil,
//   trunc, roundeven, minnum, maxnum, abs, smin, smax, umin, umax, ctpop, ctlz, cttz, bswap, bitreverse, fshl, fshr.
// - `fdiv` and `sqrt` are as exact as the device allows; there is no `frem`. Products and sums carry `contract`.
//   An integer division by zero gives any value and must not trap. `freeze`, `undef` and `poison` may appear.
// - Instructions carry source lines for `fail` and `source_line`; a target strips them before it generates code.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <string>
#include <vector>

#include "bundle/bundle.hpp"

namespace treadle::compiler {

/// One kernel on its way to one target.
struct Unit {
  llvm::Function& function;
  const KernelInfo& info;
  /// The result so far. Passes add its sites, and passes and targets its requirements.
  bundle::Image& image;
  /// From `TREADLE_RESIDENT`, or 0.
  uint32_t resident_groups = 0;
  /// Whether a bad access is a fault. If not, the rule of shaders holds: a read gives zero, and a write is dropped.
  bool reports_faults = true;
  /// Whether the subgroup builtins mean 32 lanes, whatever the device has.
  bool warps = false;
  /// Whether the code is for a debugger, and so must stay in the source's order.
  bool debug = false;

  llvm::Module& module() const { return *function.getParent(); }
  /// Records that the image needs `feature` because of `cause`, unless an earlier cause is known.
  void require(Feature feature, const llvm::Instruction& cause) const;
};

/// The functions of treadle/kernel/builtins.hpp, without their prefix.
// clang-format off
#define TREADLE_BUILTINS(X)                                                                                   \
  /* Gone before a target sees the kernel. */                                                                 \
  X(thread_id) X(thread_count) X(group_id) X(group_size) X(group_count) X(dynamic_shared_bytes)               \
  X(has) X(require)                                                                                           \
  /* i32 (): zero, which optimisers must not know. */                                                         \
  X(zero)                                                                                                     \
  /* i1 (): false. Optimisers must not know that, even after another call has said so. */                     \
  X(never)                                                                                                    \
  /* i32 (i32 axis): the group's index as the hardware counts it; on the CPU, within the whole launch. */     \
  X(hardware_group_id)                                                                                        \
  /* i32 (i32 word): a barrier that gives every thread the first thread's word. Only shader passes make it. */ \
  X(agree)                                                                                                    \
  X(local_id) X(barrier) X(subgroup_barrier) X(group_fence) X(subgroup_size) X(subgroup_lane) X(subgroup_id)  \
  X(shuffle) X(ballot) X(reduce) X(scan) X(f16_to_f32) X(f32_to_f16) X(approximate) X(dot4) X(native)
// clang-format on

/// Each of those functions.
enum class Builtin : uint8_t {
#define TREADLE_ENUMERATOR(name) name,
  TREADLE_BUILTINS(TREADLE_ENUMERATOR)
#undef TREADLE_ENUMERATOR
};

/// The builtin that `value` calls or is, if any.
std::optional<Builtin> builtin_of(const llvm::Value& value);

/// Whether the builtin's result depends on which lanes of a subgroup reach it together.
bool is_subgroup_operation(Builtin builtin);

/// Whether `value` calls or is such a builtin.
bool is_subgroup_operation(const llvm::Value& value);

/// Whether the kernel asks about subgroups or operates on them.
bool uses_subgroups(const llvm::Function& function);

/// Gives a builtin's declaration the attributes that keep LLVM's passes from moving it wrongly.
void set_builtin_attributes(llvm::Function& declaration);

/// Calls a builtin at the builder's position, declaring it if need be.
llvm::CallInst* call_builtin(llvm::IRBuilderBase& builder, Builtin builtin, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments = {});

/// Every call of `builtin` in `function`, in layout order.
std::vector<llvm::CallInst*> calls_of(llvm::Function& function, Builtin builtin);

/// The value of a builtin's argument that must be a constant. Fails if it is not, or if it selects nothing.
uint32_t constant_argument(const llvm::CallInst& call, unsigned index);

/// The attributes of a native statement's call that hold its text and its operands' signature.
inline constexpr llvm::StringLiteral native_text = "treadle-text", native_signature = "treadle-signature";

/// A native statement. The call's arguments are the values it reads, in the order of `operands`; it returns a struct of
/// the values it writes, likewise, or void if there are none.
struct NativeStatement {
  struct Operand {
    bool reads, writes;
    llvm::Type* type;
    unsigned count;
  };
  std::string text;
  std::vector<Operand> operands;
};

/// Decodes a call of `Builtin::native`.
NativeStatement native_statement(const llvm::CallInst& call);

/// The kinds of memory that a root can be.
enum class Space : uint8_t {
  block,     ///< the first parameter
  device,    ///< any other parameter
  shared,    ///< a global variable in the section `shared_section`, with no initial value
  constant,  ///< any other global variable; its initialiser holds no pointer
  local,     ///< an `alloca` of fixed size in the entry block
};

/// The section of workgroup variables.
inline constexpr llvm::StringLiteral shared_section = "treadle.shared";

/// The name of the workgroup variable sized at launch. Its type is `[0 x i8]`.
inline constexpr llvm::StringLiteral dynamic_shared_name = "treadle_dynamic_shared";

/// The kind of memory that `value` is, if it is a root.
std::optional<Space> space_of(const llvm::Value& value);

/// The size of a shared, constant or local root; 0 for the dynamic workgroup memory.
uint64_t root_bytes(const llvm::Value& root);

/// The attribute of a `Space::device` root that holds its `address_offset`.
inline constexpr llvm::StringLiteral address_attribute = "treadle-address";

/// The attribute of a `Space::device` root whose elements are `const`.
inline constexpr llvm::StringLiteral const_attribute = "treadle-const";

/// The index of the parameter for the kernel's first buffer. The two before it are for `abi::Header::fault_claim` and
/// `fault`; the other buffers follow in the order of `KernelInfo::buffers`.
inline constexpr unsigned first_buffer_parameter = 3;

/// Where the argument block holds the address of a `Space::device` root.
uint32_t address_offset(const llvm::Argument& root);

/// A pointer in the hub, taken apart.
struct Location {
  llvm::Value* root;
  /// An i64, in bytes.
  llvm::Value* offset;
  Space space;
};

/// Takes apart a pointer in hub form.
Location locate(llvm::Value* pointer);

/// What an instruction does to memory.
struct Access {
  llvm::Use* pointer;
  llvm::Type* type;
  llvm::Align alignment;
  bool reads, writes;
};

/// Describes a `load`, `store`, `atomicrmw` or `cmpxchg`; nothing for other instructions.
std::optional<Access> access_of(llvm::Instruction& instruction);

/// Loads a value of `type` from the argument block of the builder's function.
llvm::Value* load_argument(llvm::IRBuilderBase& builder, llvm::Type* type, uint64_t offset);

/// Replaces `instruction` with `value`, and deletes it.
void replace(llvm::Instruction& instruction, llvm::Value* value);

/// Leaves the entry block its allocas and a branch to the returned block, which has the rest.
llvm::BasicBlock* split_entry(llvm::Function& function);

/// Whether `type` is a pointer or has one inside it.
bool holds_pointers(const llvm::Type* type);

/// The innermost line of the user's own code that `instruction` came from.
SourceLine source_line(const llvm::Instruction& instruction);

/// Throws `CompileError` with `message` at the user's line, followed by the chain of calls that leads there.
[[noreturn]] void fail(const llvm::Instruction& at, const std::string& message);

}  // namespace treadle::compiler
