// What the files of the pass `widen` share: the forms that each value takes in the new code.
#pragma once

#include <llvm/ADT/SetVector.h>

#include "compiler/targets/cpu/machine.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {

/// Scalar conditions, all of which must hold.
using Conditions = llvm::SmallSetVector<llvm::Value*, 8>;

/// One result for each part that has its own.
using Values = llvm::SmallVector<llvm::Value*, 4>;

/// Builds a gang's code beside a thread's. A varying value becomes a vector for each part. Any other becomes a scalar,
/// its first lane, and is made into a vector only where one is needed. Parts that a value cannot tell apart share it.
class Widening {
 public:
  /// What stands for a value in one part.
  struct Form {
    /// The first lane, unless the value is varying.
    llvm::Value* first = nullptr;
    /// All lanes, unless they can be computed on demand.
    llvm::Value* vector = nullptr;
    /// What confirms a stride that is not proven.
    llvm::SmallVector<llvm::Value*, 2> guards;
  };

  Widening(llvm::Function& function, const Gang& gang, const Machine& machine);

  /// The parts that stand for the rest in a value that depends on `bits` of their index.
  llvm::SmallVector<unsigned, 4> parts(unsigned bits) const;
  llvm::SmallVector<unsigned, 4> parts(const llvm::Value* value) const { return parts(shapes(value).parts); }
  llvm::VectorType* vector_of(llvm::Type* type) const { return llvm::FixedVectorType::get(type, gang.lanes); }

  Form form(llvm::Value* value, unsigned part) const;
  void define(llvm::Value* value, unsigned part, Form form) { forms_[{value, part}] = std::move(form); }
  /// Defines `value` from one result per part: a vector if it is varying, and else its first lane.
  void define(llvm::Value* value, const Values& results);
  /// Defines an instruction that only computes.
  void define_pure(llvm::Instruction& instruction);
  /// Repeats such an instruction on other scalar operands.
  llvm::Value* scalar_copy(llvm::Instruction& instruction, llvm::function_ref<llvm::Value*(llvm::Value*)> operand);

  llvm::Value* first(llvm::Value* value, unsigned part = 0) const { return form(value, part).first; }
  llvm::Value* vector(llvm::Value* value, unsigned part);
  /// The vectors of all parts, joined.
  llvm::Value* whole(llvm::Value* value);
  /// The lanes that are active in `part` or in a part that differs from it outside `bits`; null if all are.
  llvm::Value* active(unsigned part, unsigned bits = ~0U);
  /// One bit for each lane of `mask`, in an integer.
  llvm::Value* bits(llvm::Value* mask);

  /// Starts on the code for a block, in which all lanes are active until `mask` is set.
  void enter(llvm::BasicBlock* block);
  llvm::BasicBlock* add_block(const llvm::Twine& name);
  /// Memory on the stack.
  llvm::Value* temporary(llvm::Type* type);

  /// Runs `usual` if all conditions hold, and else `otherwise`, which must give as many results of the same types.
  Values branch(const Conditions& conditions, llvm::function_ref<Values()> usual,
                llvm::function_ref<Values()> otherwise);

  const Gang& gang;
  const Machine& machine;
  const Shapes shapes;
  llvm::IRBuilder<> builder;
  /// The argument of the block's `Op::mask`, or null.
  llvm::Value* mask = nullptr;
  /// A stride's first lane, and whether it is read as signed.
  using Run = llvm::PointerIntPair<llvm::Value*, 1, bool>;
  /// The guards that say no more than that a stride does not wrap.
  llvm::DenseMap<llvm::Value*, Run> wrap_guards;

 private:
  using Key = std::pair<llvm::Value*, unsigned>;

  llvm::Value* vector_copy(llvm::Instruction& instruction, unsigned part);
  llvm::Value* insert(llvm::Instruction* copy, llvm::StringRef name);
  llvm::Value* divide(llvm::Instruction& instruction, unsigned part);
  void add_guards(llvm::Instruction& instruction, unsigned part, Form& result);

  llvm::Function& function_;
  llvm::DenseMap<Key, Form> forms_;
  // The vectors made on demand that dominate the builder's position, and the order in which they were made.
  llvm::DenseMap<Key, llvm::Value*> made_;
  std::vector<Key> history_;
};

/// The bounds checks met since the last access. Where strides allow, each is first tried on a whole part at once, by a
/// scalar comparison that shares its slow path with the access.
class Checks {
 public:
  Checks(Widening& widening, llvm::Function& function);
  /// Whether `instruction` only serves to describe a fault, and so is left to this class.
  bool owns(const llvm::Instruction& instruction) const { return for_reports_.contains(&instruction); }
  /// Takes on an `Op::check`.
  void add(llvm::CallInst& check);
  /// `Widening::branch`, with the checks made first.
  Values before(const Conditions& conditions, llvm::function_ref<Values()> usual,
                llvm::function_ref<Values()> otherwise);
  /// Makes the checks now.
  void flush();

 private:
  Values make_with(const Conditions& conditions, llvm::function_ref<Values()> usual,
                   llvm::function_ref<Values()> otherwise);
  bool add_tests(llvm::Value* condition, bool expected, unsigned part, Conditions& tests);
  llvm::Value* of_thread(llvm::Value* value, llvm::Value* thread, llvm::DenseMap<llvm::Value*, llvm::Value*>& known);
  void test_each_lane(llvm::CallInst& check);

  Widening& widening_;
  llvm::SmallVector<llvm::CallInst*> pending_;
  Conditions tests_;
  // The strides that the tests show not to wrap.
  llvm::SmallDenseSet<Widening::Run> steady_;
  llvm::DenseSet<const llvm::Value*> for_reports_;
};

/// Widens an ordinary load or store, or several loads with dense addresses behind one test.
void widen_accesses(Widening& widening, Checks& checks, llvm::ArrayRef<llvm::Instruction*> instructions);

/// Widens an `Op::prefetch`.
void widen_prefetch(Widening& widening, llvm::Value* pointer);

/// Widens an atomic or volatile access.
void widen_atomic(Widening& widening, llvm::Instruction& instruction);

/// Widens a shuffle, ballot, reduction or scan.
void widen_subgroup_operation(Widening& widening, llvm::CallInst& call, Builtin builtin);

/// The running results of `combine` over the lanes of `vector`, each lane's own included. `neutral` is a vector too.
llvm::Value* scan_lanes(Widening& widening, llvm::Value* vector, llvm::Constant* neutral,
                        llvm::function_ref<llvm::Value*(llvm::Value*, llvm::Value*)> combine);

/// Whether `pointer` is into the call's working memory.
bool in_scratch(const llvm::Value* pointer);

}  // namespace treadle::compiler::cpu
