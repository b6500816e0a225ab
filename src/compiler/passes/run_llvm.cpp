#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>

#include "compiler/passes/bounds/keep_accesses.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// Settings that LLVM offers only as process-wide options.
void set_options() {
  const auto set = [](StringRef name, StringRef value) {
    return cl::getRegisteredOptions()[name]->addOccurrence(0, name, value);
  };
  [[maybe_unused]] static const bool failed[] = {
      // Closed forms for a loop's final values need integers one bit wider than the loop's own.
      set("replexitval", "never"),
      // Where one arm of an `if` moves a vector and the other its elements, sharing an access breaks the vector up.
      set("sink-common-insts", "false"), set("hoist-common-insts", "false")};
}

template <class Manager, class Scope>
void run(Scope& scope, StringRef pipeline, TargetMachine* machine) {
  set_options();
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  bounds::keep_accesses(callbacks);
  PassBuilder builder(machine, PipelineTuningOptions(), std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  Manager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) report_fatal_error(std::move(error));
  if constexpr (std::is_same_v<Scope, Module>) {
    passes.run(scope, modules);
  } else {
    passes.run(scope, functions);
  }
}

}  // namespace

void run_llvm(Function& function, StringRef pipeline) { run<FunctionPassManager>(function, pipeline, nullptr); }

void run_llvm(Module& module, StringRef pipeline, TargetMachine* machine) {
  run<ModulePassManager>(module, pipeline, machine);
}

}  // namespace treadle::compiler
