#include "compiler/passes/bounds/keep_accesses.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/ValueMap.h>

#include "compiler/hub.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

constexpr StringLiteral obstacle_name = "treadle.obstacle";

/// `instcombine` makes one access of those that end the arms of an `if`, and deletes an array that is never read. An
/// unknown call at the end of each arm, which is given the arrays, stops both.
void place_obstacles(Function& function) {
  for (BasicBlock& block : function) {
    bool has_access = false;
    SmallVector<Value*> arrays;
    for (Instruction& instruction : block) {
      std::optional<Access> access = access_of(instruction);
      if (!access) continue;
      has_access = true;
      Value *pointer = access->pointer->get(), *root = getUnderlyingObject(pointer);
      APInt offset(64, 0);
      if (access->writes && isa<AllocaInst>(root) &&
          pointer->stripAndAccumulateConstantOffsets(function.getDataLayout(), offset, true) != root)
        arrays.push_back(root);
    }
    if (arrays.empty() && !(has_access && block.getSingleSuccessor())) continue;
    IRBuilder<> builder(block.getTerminator());
    auto* type = FunctionType::get(builder.getVoidTy(), /*isVarArg=*/true);
    builder.CreateCall(function.getParent()->getOrInsertFunction(obstacle_name, type), arrays)->setDoesNotThrow();
  }
}

void remove_obstacles(const Function& function) {
  Function* obstacle = function.getParent()->getFunction(obstacle_name);
  if (!obstacle) return;
  for (User* call : make_early_inc_range(obstacle->users())) cast<Instruction>(call)->eraseFromParent();
  obstacle->eraseFromParent();
}

/// `licm` takes the line from an access that it moves out of a loop, or makes there in place of those inside.
class Lines {
 public:
  void note(const Loop& loop) {
    lines_.clear();
    for (BasicBlock* block : loop.blocks())
      for (Instruction& instruction : *block)
        if (std::optional<Access> access = access_of(instruction)) {
          lines_.insert({&instruction, instruction.getDebugLoc()});
          lines_.insert({access->pointer->get(), instruction.getDebugLoc()});
        }
  }

  void restore(const Loop& loop) const {
    SmallVector<BasicBlock*> around;
    loop.getUniqueExitBlocks(around);
    if (BasicBlock* preheader = loop.getLoopPreheader()) around.push_back(preheader);
    for (BasicBlock* block : around)
      for (Instruction& instruction : *block) {
        std::optional<Access> access = access_of(instruction);
        if (!access || (instruction.getDebugLoc() && instruction.getDebugLoc().getLine() != 0)) continue;
        DebugLoc own = lines_.lookup(&instruction);
        if (DebugLoc line = own ? own : lines_.lookup(access->pointer->get())) instruction.setDebugLoc(line);
      }
  }

 private:
  /// By access, and by pointer.
  ValueMap<const Value*, DebugLoc> lines_;
};

/// The function that `pass` is run on, if it is `instcombine` and that awaits its checks.
Function* combined(StringRef pass, const Any& scope) {
  if (pass != "InstCombinePass") return nullptr;
  auto* function = const_cast<Function*>(any_cast<const Function*>(scope));
  return function->hasFnAttribute(awaits_checks) ? function : nullptr;
}

/// Likewise the loop of `licm`.
const Loop* hoisted_from(StringRef pass, const Any& scope) {
  if (pass != "LICMPass") return nullptr;
  const auto* loop = any_cast<const Loop*>(scope);
  return loop->getHeader()->getParent()->hasFnAttribute(awaits_checks) ? loop : nullptr;
}

}  // namespace

void keep_accesses(PassInstrumentationCallbacks& callbacks) {
  auto lines = std::make_shared<Lines>();
  callbacks.registerBeforeNonSkippedPassCallback([lines](StringRef pass, const Any& scope) {
    if (Function* function = combined(pass, scope)) place_obstacles(*function);
    if (const Loop* loop = hoisted_from(pass, scope)) lines->note(*loop);
  });
  callbacks.registerAfterPassCallback([lines](StringRef pass, const Any& scope, const PreservedAnalyses&) {
    if (Function* function = combined(pass, scope)) remove_obstacles(*function);
    if (const Loop* loop = hoisted_from(pass, scope)) lines->restore(*loop);
  });
}

}  // namespace treadle::compiler::bounds
