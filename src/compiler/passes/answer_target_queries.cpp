#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

Features answer_target_queries(Function& function, Features features) {
  // Features are named at the call, but a question about one often sits behind the answer about another, as `sm_80`
  // does behind `cuda`. One is reported as asked about even so: the cost is an image that repeats the next.
  Features asked;
  for (CallInst* call : calls_of(function, Builtin::has)) {
    auto feature = static_cast<Feature>(constant_argument(*call, 0));
    asked.add(feature);
    replace(*call, ConstantInt::getBool(call->getContext(), features.has(feature)));
  }
  run_llvm(function, "sccp,simplifycfg");
  return asked;
}

}  // namespace treadle::compiler
