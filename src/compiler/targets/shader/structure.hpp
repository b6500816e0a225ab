// Structured statements from a control-flow graph.
#pragma once

#include <llvm/IR/Function.h>

#include <vector>

namespace treadle::compiler::shader {

/// A statement of a language without `goto`.
struct Statement {
  enum class Kind : uint8_t {
    code,     ///< the instructions of `block`, without its phis and terminator
    edge,     ///< sets the phis of `target` to their values from `block`
    branch,   ///< `body` if `condition` equals `sense`, else `otherwise`
    loop,     ///< repeats `body`
    once,     ///< runs `body`, which may `leave`
    leave,    ///< breaks out of the nearest `loop` or `once`, on the way to `target`
    stop,     ///< returns
    set,      ///< sets the flag that belongs to `target` to `sense`
    flagged,  ///< `body` if the flag that belongs to `target` is set
  };
  Kind kind;
  llvm::BasicBlock* block = nullptr;
  llvm::BasicBlock* target = nullptr;
  llvm::Value* condition = nullptr;
  bool sense = true;
  std::vector<Statement> body, otherwise;
};

/// Structures a reducible function whose loops have one latch and dedicated exits. Threads that part at a branch meet
/// again where its paths do, and those that leave a loop wait for the rest before any subgroup operation or barrier.
std::vector<Statement> structure(llvm::Function& function);

}  // namespace treadle::compiler::shader
