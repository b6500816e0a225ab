// A debug image is the hub's one thread as it stands, in a shared object. The runtime does what involves other threads.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "bundle/files.hpp"
#include "compiler/debug/debug.hpp"
#include "compiler/installation.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/targets/cpu/dots.hpp"
#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

namespace {

using Event = abi::DebugThread::Event;

void notify(IRBuilderBase& builder, Event event, uint32_t site = 0, Value* root = nullptr, Value* offset = nullptr) {
  call(builder, "notify",
       {builder.getInt32(std::to_underlying(event)), builder.getInt32(site),
        root ? root : ConstantPointerNull::get(builder.getPtrTy()), offset ? offset : builder.getInt64(0)});
}

// Tells the runtime of each access to memory that other threads can reach.
void watch_accesses(const Unit& unit) {
  // `Regions` ends the entry block with loads that replace the kernel's own, so it is empty for that time.
  BasicBlock& entry = unit.function.getEntryBlock();
  BasicBlock* rest = entry.splitBasicBlock(entry.begin());
  bounds::Regions regions(unit);
  MergeBlockIntoPredecessor(rest);
  for (Instruction& instruction : make_early_inc_range(instructions(unit.function))) {
    const std::optional<Access> access = access_of(instruction);
    if (!access) continue;
    const Location location = locate(access->pointer->get());
    if (location.space != Space::shared && location.space != Space::device) continue;
    const bounds::Region* region = regions.find(location, unit.function.getDataLayout());
    if (!region) continue;
    const uint32_t bytes = access->type->getScalarSizeInBits() / 8;
    unit.image.sites.push_back({.name = region->name,
                                .element_size = region->untyped ? bytes : region->element_size,
                                .where = source_line(instruction),
                                .kind = access->writes ? bundle::Site::Kind::write : bundle::Site::Kind::read,
                                .bytes = bytes,
                                .atomic = instruction.isAtomic()});
    IRBuilder<> builder(instruction.getNextNode());
    builder.SetCurrentDebugLocation(instruction.getDebugLoc());
    notify(builder, Event::access, unit.image.sites.size(), location.root, location.offset);
  }
}

void watch_control(Function& kernel) {
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    const std::optional<Builtin> builtin = builtin_of(instruction);
    IRBuilder<> builder(&instruction);
    if (builtin == Builtin::barrier || builtin == Builtin::group_fence || isa<FenceInst>(instruction)) {
      notify(builder, builtin == Builtin::barrier ? Event::barrier : Event::fence);
      instruction.eraseFromParent();
    } else if (auto* claim = dyn_cast<AtomicCmpXchgInst>(&instruction);
               claim && claim->getPointerOperand() == kernel.getArg(bounds::claim_parameter)) {
      // On each way to the report, where the line is still the one that failed.
      for (BasicBlock* fault : predecessors(claim->getParent())) {
        builder.SetInsertPoint(fault->getTerminator());
        notify(builder, Event::fault);
      }
    }
  }
}

// Builds the `abi::DebugEntry` round the body of a kernel.
class EntryMaker {
 public:
  explicit EntryMaker(const Unit& unit) : unit_(unit), builder_(unit.function.getContext()) {
    Function& kernel = unit.function;
    auto* type = FunctionType::get(builder_.getVoidTy(), {builder_.getPtrTy(), builder_.getPtrTy()}, false);
    entry = Function::Create(type, GlobalValue::ExternalLinkage, abi::debug_entry, unit.module());
    for (Attribute::AttrKind kind : {Attribute::NoUnwind, Attribute::NoInline, Attribute::OptimizeNone})
      entry->addFnAttr(kind);
    entry->addFnAttr("frame-pointer", "all");
    entry->setUWTableKind(UWTableKind::Async);
    DISubprogram* source = kernel.getSubprogram();
    entry->setSubprogram(source ? source : cast_or_null<DISubprogram>(kernel.getMetadata(kernel_subprogram)));
    entry->splice(entry->end(), &kernel);
    builder_.SetInsertPoint(&entry->getEntryBlock(), entry->getEntryBlock().begin());
    builder_.SetCurrentDebugLocation({});
    kernel.getArg(0)->replaceAllUsesWith(entry->getArg(0));
    for (Argument& root : drop_begin(kernel.args()))
      root.replaceAllUsesWith(load_argument(builder_, builder_.getPtrTy(), address_offset(root)));
    kernel.eraseFromParent();

    const std::vector<Shown> shared = place_shared();
    const std::array positions = place_positions();
    lower_calls();
    describe(*entry, positions, shared);
  }

  Function* entry;

 private:
  Value* field(IRBuilderBase& builder, Type* type, size_t offset) const {
    return builder.CreateLoad(type, builder.CreatePtrAdd(entry->getArg(1), builder.getInt64(offset)));
  }

  std::vector<Shown> place_shared() {
    std::vector<Shown> shared;
    for (GlobalVariable& global : entry->getParent()->globals())
      if (space_of(global) == Space::shared) shared.push_back({&global, builder_.CreateAlloca(builder_.getPtrTy())});
    // The memory sized at launch comes after the rest.
    std::ranges::stable_partition(shared, [](Shown one) { return one.shared->getName() != dynamic_shared_name; });
    Value* memory = field(builder_, builder_.getPtrTy(), offsetof(abi::DebugThread, shared));
    cpu::Scratch scratch;
    for (auto [global, address] : shared) {
      Value* start = builder_.CreatePtrAdd(memory, builder_.getInt64(scratch.take(root_bytes(*global))));
      builder_.CreateStore(start, address);
      unit_.image.shared_bytes += root_bytes(*global);
      convertUsersOfConstantsToInstructions(global, entry);
      global->replaceUsesWithIf(start, [](Use& use) { return isa<Instruction>(use.getUser()); });
    }
    unit_.image.scratch_bytes = scratch.bytes();
    return shared;
  }

  std::array<AllocaInst*, 3> place_positions() {
    Type *word = builder_.getInt32Ty(), *triple = ArrayType::get(word, 3);
    const std::array positions{builder_.CreateAlloca(triple, nullptr, "local_id."),
                               builder_.CreateAlloca(triple, nullptr, "group_id."),
                               builder_.CreateAlloca(triple, nullptr, "thread_id.")};
    for (uint32_t axis = 0; axis < 3; ++axis) {
      Value* local = field(builder_, word, offsetof(abi::DebugThread, local_id) + sizeof(uint32_t) * axis);
      Value* group = field(builder_, word, offsetof(abi::DebugThread, group_id) + sizeof(uint32_t) * axis);
      Value* first = builder_.CreateMul(group, builder_.getInt32(unit_.info.group_size[axis]));
      const std::array values{local, group, builder_.CreateAdd(first, local)};
      for (auto [position, value] : zip(positions, values))
        builder_.CreateStore(value, builder_.CreateConstGEP1_32(word, position, axis));
      for (auto [query, value] : zip(std::array{Builtin::local_id, Builtin::hardware_group_id}, values))
        for (CallInst* asked : calls_of(*entry, query))
          if (constant_argument(*asked, 0) == axis) asked->replaceAllUsesWith(value);
    }
    return positions;
  }

  void lower_calls() const {
    for (Instruction& instruction : make_early_inc_range(instructions(entry))) {
      if (!is_call(instruction) && !builtin_of(instruction) && cpu::op_of(instruction) != cpu::Op::prefetch) continue;
      IRBuilder<> builder(&instruction);
      if (is_call(instruction, "show")) builder.CreateStore(instruction.getOperand(1), instruction.getOperand(0));
      if (is_call(instruction, "notify")) {
        SmallVector<Value*> arguments{entry->getArg(1)};
        append_range(arguments, cast<CallInst>(instruction).args());
        const auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
        builder.CreateCall(FunctionType::get(builder.getVoidTy(), types, false),
                           field(builder, builder.getPtrTy(), offsetof(abi::DebugThread, notify)), arguments);
      }
      instruction.eraseFromParent();
    }
  }

  const Unit& unit_;
  IRBuilder<> builder_;
};

// Debuggers find the code and the lines of a shared object by themselves.
std::string link_shared(const std::string& object) {
  SmallString<128> input, output;
  for (SmallString<128>* path : {&input, &output})
    if (std::error_code error = sys::fs::createTemporaryFile("treadle", "o", *path))
      throw CompileError("cannot make a temporary file: " + error.message());
  const FileRemover removers[] = {FileRemover(input), FileRemover(output)};
  write_file(input.c_str(), object);
  const std::string linker = llvm_program("ld.lld");
  if (std::string problem; sys::ExecuteAndWait(linker, {"ld.lld", "-shared", "--eh-frame-hdr", "-o", output, input}, {},
                                               {}, 0, 0, &problem) != 0)
    throw CompileError("a debug build needs " + linker + ", which failed. " + problem);
  return read_file(output.c_str());
}

std::string emit(const Unit& unit, const Profile& profile) {
  const cpu::Machine& machine = profile.features.has(Feature::aarch64) ? cpu::aarch64 : cpu::x86_64;
  Function& kernel = unit.function;
  shader::fold_subgroups(kernel, unit.info.group_size);
  watch_accesses(unit);
  watch_control(kernel);
  cpu::lower_builtins(kernel, machine);
  cpu::lower_scalar_dots(kernel, machine);
  for (Instruction& instruction : kernel.getEntryBlock())
    if (isa<AllocaInst>(instruction)) unit.image.stack_bytes += root_bytes(instruction);

  Function& entry = *EntryMaker(unit).entry;
  std::string listing;
  raw_string_ostream(listing) << entry;
  unit.image.debug = true;
  unit.image.code = link_shared(cpu::generate_object(entry, machine));
  return listing;
}

}  // namespace

Target target(Feature family) { return {Feature::cpu, {{"debug", {family}}}, emit}; }

}  // namespace treadle::compiler::debug
