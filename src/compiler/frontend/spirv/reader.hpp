// Turns a SPIR-V module's compute shaders into LLVM IR. Every value becomes a list of scalars, every call is inlined,
// and every access is guarded, so that out of bounds a read gives zero and a write does nothing.
#pragma once

#include <llvm/IR/DIBuilder.h>

#include <unordered_map>

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/spirv/resources.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::spirv {

using llvm::Value;
using Scalars = llvm::SmallVector<Value*, 4>;

/// What is known of the memory that a pointer leads to.
struct Pointee {
  enum class Memory : uint8_t {
    plain,
    buffer,
    coherent,  ///< a buffer that other groups read and write meanwhile
    constant,
  };
  const Type* type = nullptr;
  llvm::Align alignment;
  Memory memory = Memory::plain;
  /// For a pointer to typed buffers, which holds them itself, the layout of each.
  const Type* texels = nullptr;
};

/// Whether a pointer to one can stand for a pointer to the other.
bool have_one_layout(const Pointee& a, const Pointee& b);

/// A value of the shader. A pointer to an array of buffers has the scalars of a pointer to each.
struct Operand {
  Operand() = default;
  Operand(Scalars scalars, Pointee pointee = {}) : scalars(std::move(scalars)), pointee(pointee) {}
  Operand(Value* scalar) : scalars{scalar} {}

  Scalars scalars;
  Pointee pointee;
  const Type* type = nullptr;
};

/// What an instruction gives, or nothing if it is not one of those that the function reads.
using Result = std::optional<Operand>;

/// The state of the translation.
class Reader {
 public:
  /// `module` holds the shader library, and gains the kernels.
  Reader(const Binary& binary, llvm::Module& module);

  /// Reads the types and the constants, giving specialisation constants the values in `chosen`.
  void read_globals(const std::map<std::string, std::string>& chosen);
  /// Reads one shader.
  Entry read_entry(const EntryPoint& point);
  /// Reads the body of a function at the builder's position.
  Operand inline_call(Id id, const std::vector<Operand>& arguments);
  /// Reads an instruction that is no part of control flow.
  void translate(const Instruction& in);

  /// The value of `id`. A global variable is made on its first use.
  const Operand& operator[](Id id);
  /// Its scalars, with each f16 widened to a float.
  Scalars numbers(Id id);
  /// Its one scalar.
  Value* scalar(Id id);
  /// The value of an integer constant.
  uint64_t constant(Id id);
  /// The value, which must be a pointer to one thing.
  const Operand& pointer(Id id);

  /// Between the bits of an f16 and a float. `narrow` also takes a double.
  Value* widen(Value* bits);
  Value* narrow(Value* number);
  /// Calls the shader library's function `name` for the type of the first argument.
  Value* library(std::string_view name, llvm::ArrayRef<Value*> arguments);
  /// A builtin that gives an i32.
  Value* query(Builtin builtin, llvm::ArrayRef<Value*> arguments = {});
  /// A local variable.
  llvm::AllocaInst* allocate(llvm::Type* type, const std::string& name = {});

  const Binary& binary;
  llvm::Module& module;
  Types types;
  llvm::IRBuilder<> builder;
  /// The line being read.
  Position position;
  /// Of the shader being read.
  KernelInfo info;
  std::map<Id, Resource> resources;
  /// The variable that all blocks in workgroup memory share.
  llvm::GlobalVariable* shared_blocks = nullptr;
  /// The loops that the instruction being read is written inside, as `anchor_subgroup_operations` takes them.
  std::vector<llvm::Metadata*> loops;

 private:
  friend class Call;
  void move_to(const Position& next);
  void define(Id id, const Type& type, Operand value);
  std::array<uint32_t, 3> group_size(const EntryPoint& point);
  std::vector<const Instruction*> variables_of(const EntryPoint& point) const;

  using Values = std::unordered_map<Id, Operand>;
  // Constants; the shader's global variables; and the values of each call in progress.
  Values constants_, variables_;
  std::deque<std::pair<Id, Values>> frames_;
  std::map<Id, const Instruction*> declared_;
  std::map<Id, ConstantInfo> specialized_;
  llvm::DIBuilder debug_;
  // Where the code that sets up global variables ends.
  llvm::BasicBlock* prologue_ = nullptr;
  size_t work_ = 0;
};

// The families of instructions, a file to each.
Result read_constant(Reader& r, const Instruction& in);
Result read_variable(Reader& r, const Instruction& in);
Result read_memory(Reader& r, const Instruction& in);
Result read_texels(Reader& r, const Instruction& in);
Result read_synchronization(Reader& r, const Instruction& in);
Result read_composite(Reader& r, const Instruction& in);
Result read_arithmetic(Reader& r, const Instruction& in);
Result read_conversion(Reader& r, const Instruction& in);
Result read_geometry(Reader& r, const Instruction& in);
Result read_standard(Reader& r, const Instruction& in);
Result read_subgroup(Reader& r, const Instruction& in);

/// A specialisation constant's value from `text`, or null if that is not one of its type.
llvm::Constant* parse_constant(const Type& type, llvm::StringRef text);

/// The reverse.
std::string print_constant(const Type& type, const llvm::Constant& value);

/// The value of a built-in input variable.
Scalars built_in(Reader& r, spv::BuiltIn which);

/// The instruction of GLSL.std.450 that `in` is, or 0.
uint32_t standard_instruction(const Reader& r, const Instruction& in);

/// A value of `type` that is all zeros.
Scalars zeros(const Type& type);

/// Runs `access` only where `condition` holds; elsewhere its results are zero.
Scalars guarded(Reader& r, Value* condition, llvm::function_ref<Scalars()> access);

/// Moves a pointer to a member or an element of what it points to.
Operand index_into(Reader& r, Operand pointer, Value* index);

/// Reads a whole value through a pointer, within bounds.
Operand load(Reader& r, const Operand& pointer);

/// Writes a whole value through a pointer, within bounds.
void store(Reader& r, const Operand& pointer, const Scalars& scalars);

/// Part number `index` of `scalars`, which are `count` equal parts; the first if there is no such part.
Scalars pick(Reader& r, const Scalars& scalars, size_t count, Value* index);

/// The bits of `scalars`, lowest first, as values of type `to`.
Scalars regroup(Reader& r, const Scalars& scalars, llvm::Type* to);

/// A mask of lanes as the four words of a ballot.
Scalars ballot_words(Reader& r, Value* lanes);

/// Tells a call that acts on a subgroup which loops it is written inside, and returns it.
Value* mark_loops(Reader& r, Value* call);

/// `value`, or some value if it is poison, so that no bounds check can be optimised away on its account.
Value* frozen(Reader& r, Value* value);

/// Applies `function` to each element of its operands. An operand of one element goes with every element of the rest.
template <class... Lists>
Scalars each(auto function, const Lists&... lists) {
  size_t count = std::max({lists.size()...});
  if (((lists.size() != count && lists.size() != 1) || ...))
    throw Invalid("an instruction's operands differ in length");
  Scalars results;
  for (size_t i = 0; i < count; ++i) results.push_back(function(lists[lists.size() == 1 ? 0 : i]...));
  return results;
}

}  // namespace treadle::compiler::spirv
