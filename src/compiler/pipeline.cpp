#include "compiler/pipeline.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "compiler/debug/debug.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/bounds/index_checks.hpp"
#include "compiler/passes/bounds/keep_accesses.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral tidy = "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

// 256 threads fill a multiprocessor of any GPU, and 32 of them along x make each subgroup's accesses contiguous.
std::array<uint32_t, 3> default_group_size(Function& kernel) {
  uint32_t last_axis = 0;
  for (Builtin query : {Builtin::thread_id, Builtin::local_id, Builtin::group_id})
    for (CallInst* call : calls_of(kernel, query)) last_axis = std::max(last_axis, constant_argument(*call, 0));
  constexpr std::array<uint32_t, 3> sizes[] = {{256, 1, 1}, {32, 8, 1}, {32, 4, 2}};
  return sizes[last_axis];
}

Function& kernel_of(Module& module) {
  return *find_if(module, [](Function& function) { return !function.isDeclaration(); });
}

// Unrolling frees arrays for registers, whose values are the trip counts of further loops; two rounds reach those.
void optimize(const Unit& unit) {
  Function& kernel = unit.function;
  run_llvm(kernel, "lower-expect,lower-constant-intrinsics");
  for (int round = 0; round < 2; ++round) {
    run_llvm(kernel, tidy);
    // Before unrolling, after which LLVM would nest `if`s that share half a condition, and a GPU not overlap their
    // loads.
    if (unit.image.backend != Feature::cpu) bounds::join_conditions(kernel);
    run_llvm(kernel,
             "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,loop("
             "indvars)");
    unroll_over_locals(kernel);
    run_llvm(kernel, "loop(loop-deletion,loop-unroll-full),instsimplify");
    promote_locals(kernel);
  }
  run_llvm(kernel, tidy);
  run_llvm(kernel, "adce,simplifycfg");
}

// Workgroup variables become declarations, so that no pass takes their zeros for a value or their stores for dead.
void name_globals(Module& module) {
  run_llvm(module, "globaldce", nullptr);
  for (GlobalVariable& global : module.globals()) {
    if (global.getName() == dynamic_shared_name) continue;
    global.setName(source_name(global.getName()));
    if (space_of(global) != Space::shared) continue;
    global.setAlignment(module.getDataLayout().getPreferredAlign(&global));
    global.setInitializer(nullptr);
    global.setLinkage(GlobalValue::ExternalLinkage);
  }
}

bool has_one_lane(const bundle::Image& image) {
  return is_contained({Feature::webgpu, Feature::opencl}, image.backend) &&
         none_of(image.requirements, [](const auto& needed) { return needed.feature == Feature::subgroups; });
}

void lower_to_hub(const Unit& unit, bool checked) {
  Function& kernel = unit.function;
  debug::number_prints(unit);
  debug::check_assertions(kernel);
  lower_launch_queries(unit);
  unit.debug ? debug::drop_dead_ends(kernel) : optimize(unit);
  bounds::name_index_checks(kernel);
  // Only now, so that what a constant condition rules out, such as the throw in `array.at(1)`, is no error.
  refuse_impossible(kernel);
  name_globals(unit.module());
  // Copies of structs become scalar accesses here, and more variables can leave memory.
  expand_intrinsics(kernel);
  promote_locals(kernel);
  normalize(kernel);
  if (!unit.debug) run_llvm(kernel, (tidy + ",adce").str());
  if (unit.warps || (has_one_lane(unit.image) && kernel.hasFnAttribute(quads_attribute))) emulate_warps(unit);
  for (CallInst* call : calls_of(kernel, Builtin::zero)) {
    IRBuilder<> builder(call);
    replace(*call, load_argument(builder, call->getType(), offsetof(abi::Header, zero)));
  }
  normalize(kernel);
  // Before the bounds checks, whose report reads an atomic of its own.
  relax_atomics(kernel);
  if (checked)
    check_bounds(unit);
  else
    bounds::check_indices(unit);
  debug::write_prints(unit);
  if (!unit.reports_faults && !unit.debug) hoist_guards(kernel);
}

// Records what the code does to its buffers and needs of a device.
void survey(const Unit& unit, const Entry& entry, std::vector<BufferInfo>& buffers) {
  for (Instruction& instruction : instructions(unit.function)) {
    std::optional<Builtin> builtin = builtin_of(instruction);
    bool cooperates = builtin && (builtin == Builtin::barrier || is_subgroup_operation(*builtin));
    if (std::optional<Access> access = access_of(instruction)) {
      Location location = locate(access->pointer->get());
      cooperates = location.space == Space::shared;
      if (auto* root = dyn_cast<Argument>(location.root); root && root->getArgNo() >= first_buffer_parameter) {
        buffers[root->getArgNo() - first_buffer_parameter].reads |= access->reads;
        buffers[root->getArgNo() - first_buffer_parameter].writes |= access->writes;
      }
      if (instruction.isAtomic() && access->type->getScalarSizeInBits() == 64)
        unit.require(Feature::atomic64, instruction);
    }
    // A native statement can reach a buffer through an address that the host put elsewhere, as in a tensor map.
    if (builtin == Builtin::native)
      for (auto [buffer, declared] : zip(buffers, entry.info.buffers))
        buffer.reads = true, buffer.writes = declared.writes;
    if (cooperates && !entry.info.whole_groups)
      fail(instruction,
           "barriers, workgroup memory, and group and subgroup operations need TREADLE_GROUP after TREADLE_KERNEL");
    if (instruction.getType()->isDoubleTy() ||
        (isa<StoreInst>(instruction) && instruction.getOperand(0)->getType()->isDoubleTy()))
      unit.require(Feature::f64, instruction);
  }
}

// Removes the calls of `target::require`, and returns the first that `features` do not meet.
std::optional<bundle::Requirement> unmet_requirement(Function& kernel, Features features) {
  for (CallInst* call : calls_of(kernel, Builtin::require)) {
    auto feature = static_cast<Feature>(constant_argument(*call, 0));
    if (!features.has(feature)) return bundle::Requirement{feature, source_line(*call)};
    call->eraseFromParent();
  }
  return std::nullopt;
}

// Whether the kernel mentions a feature that `profile` adds to `next`.
bool is_requested(const Profile& profile, const Profile& next, Features asked, Function& kernel) {
  for (CallInst* call : calls_of(kernel, Builtin::require))
    asked.add(static_cast<Feature>(constant_argument(*call, 0)));
  return !next.features.has(asked & profile.features) || (profile.benefits && profile.benefits(kernel));
}

std::string text_of(const Module& module) {
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

}  // namespace

std::optional<std::array<uint32_t, 3>> chosen_group_size(const KernelInfo& kernel, const Options& options) {
  auto named = options.group_sizes.find(kernel.name);
  return named == options.group_sizes.end() ? options.group_size : named->second;
}

void flatten_program(Program& program, const Options& options) {
  std::vector<Function*> functions;
  for (Entry& entry : program.entries) {
    functions.push_back(entry.function);
    entry.info.width_dependent = depends_on_width(*entry.function);
    if (entry.checked) entry.function->addFnAttr(bounds::awaits_checks);
  }
  debug::gather_printf(*program.module);
  if (options.debug) debug::keep_variables(*program.module, functions);
  anchor_subgroup_operations(*program.module);
  lower_native_statements(*program.module);
  flatten(*program.module, functions);
  for (Entry& entry : program.entries)
    if (!entry.info.whole_groups)
      entry.info.group_size = chosen_group_size(entry.info, options).value_or(default_group_size(*entry.function));
}

std::unique_ptr<Module> isolate(const Function& kernel) {
  ValueToValueMapTy copies;
  auto module = CloneModule(*kernel.getParent(), copies,
                            [&](const GlobalValue* global) { return global == &kernel || !isa<Function>(global); });
  run_llvm(*module, "globaldce", nullptr);
  kernel_of(*module).setName("kernel");
  return module;
}

bundle::Kernel generate(const Module& module, const Entry& entry, const std::vector<Target>& targets,
                        std::vector<Listing>* listings) {
  bundle::Kernel result{.info = entry.info};
  result.info.order_dependent = any_of(module, depends_on_order);
  // Warps have 32 lanes on every device.
  result.info.width_dependent &= !entry.warps;
  for (BufferInfo& buffer : result.info.buffers) buffer.writes = false;
  for (const Target& target : targets)
    for (auto profile = target.profiles.begin(); profile != target.profiles.end(); ++profile) {
      std::unique_ptr<Module> copy = CloneModule(module);
      Function& kernel = kernel_of(*copy);
      Features features = profile->features | Features{target.backend};
      Features asked = answer_target_queries(kernel, features);
      if (profile->on_request && !is_requested(*profile, profile[1], asked, kernel)) continue;
      if (auto unmet = unmet_requirement(kernel, features)) {
        if (!is_contained(result.unmet, *unmet)) result.unmet.push_back(*unmet);
        continue;
      }
      bundle::Image image{.backend = target.backend, .profile = profile->name};
      profile->features.for_each([&](Feature feature) { image.requirements.push_back({feature, entry.info.where}); });
      Unit unit{kernel, entry.info, image, entry.resident_groups, entry.reports_faults, entry.warps, entry.debug};
      lower_to_hub(unit, entry.checked);
      survey(unit, entry, result.info.buffers);
      std::string problems, hub = listings ? text_of(*copy) : "";
      if (raw_string_ostream stream(problems); verifyFunction(kernel, &stream))
        throw CompileError("internal error: the passes left invalid code for " + entry.info.name + ":\n" + problems);
      std::string text = target.emit(unit, *profile);
      if (listings)
        listings->push_back({entry.info.name, target.backend, profile->name, hub, text.empty() ? image.code : text});
      result.images.push_back(std::move(image));
    }
  return result;
}

}  // namespace treadle::compiler
