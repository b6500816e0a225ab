#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>

#include "bundle/abi.hpp"
#include "compiler/targets/cuda/cuda.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

Function& declare_entry(const Unit& unit) {
  LLVMContext& context = unit.function.getContext();
  auto* type = FunctionType::get(Type::getVoidTy(context), PointerType::getUnqual(context), false);
  // Profilers show this name. The prefix keeps it from PTX's reserved words, and from the builtins' names.
  unit.image.entry = underscored("treadle_kernel_" + unit.info.name);
  Function& entry = *Function::Create(type, Function::ExternalLinkage, unit.image.entry, unit.module());
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.setConvergent();
  entry.setDoesNotThrow();
  entry.addFnAttr("no-builtins");
  auto [x, y, z] = unit.info.group_size;
  entry.addFnAttr("nvvm.reqntid", join_items(",", utostr(x), utostr(y), utostr(z)));
  if (unit.resident_groups) entry.addFnAttr("nvvm.minctasm", utostr(unit.resident_groups));
  uint32_t alignment = 16;
  for (const TypeInfo& parameter : unit.info.parameters) alignment = std::max(alignment, parameter.alignment);
  entry.addParamAttrs(0, AttrBuilder(context)
                             .addByValAttr(ArrayType::get(Type::getInt8Ty(context), unit.info.block_bytes))
                             .addAlignmentAttr(alignment)
                             .addAttribute(Attribute::NoAlias)
                             .addAttribute(Attribute::ReadOnly));
  return entry;
}

// NVPTX would take a workgroup variable outside its address space for global memory.
GlobalVariable* moved_global(GlobalVariable& global, bundle::Image& image) {
  bool shared = space_of(global) == Space::shared, dynamic = global.getName() == dynamic_shared_name;
  Constant* value = shared ? UndefValue::get(global.getValueType()) : global.getInitializer();
  auto* moved = new GlobalVariable(*global.getParent(), global.getValueType(), !shared,
                                   dynamic ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage,
                                   dynamic ? nullptr : value, "", nullptr, GlobalValue::NotThreadLocal,
                                   shared ? shared_space : global_space);
  moved->setName(underscored("data" + utostr(global.getParent()->global_size()) + "_" + global.getName().str()));
  // Aligned arrays let neighbouring accesses merge into one of 16 bytes.
  moved->setAlignment(std::max(global.getAlign().valueOrOne(), Align(dynamic || root_bytes(global) >= 16 ? 16 : 8)));
  if (shared) image.shared_bytes = alignTo(image.shared_bytes, moved->getAlign().valueOrOne()) + root_bytes(global);
  return moved;
}

void set_scope(Instruction& instruction, Space space) {
  if (instruction.isAtomic())
    setAtomicSyncScopeID(&instruction,
                         instruction.getContext().getOrInsertSyncScopeID(space == Space::shared ? "block" : "device"));
}

}  // namespace

Function& build_entry(const Unit& unit) {
  Function &kernel = unit.function, &entry = declare_entry(unit);
  entry.splice(entry.begin(), &kernel);
  IRBuilder<> top(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  DenseMap<Value*, Value*> roots{{kernel.getArg(0), entry.getArg(0)}};
  auto new_root = [&](const Location& location) {
    Value*& root = roots[location.root];
    if (root) return root;
    if (auto* buffer = dyn_cast<Argument>(location.root))
      return root = load_argument(top, top.getPtrTy(global_space), address_offset(*buffer));
    auto* global = dyn_cast<GlobalVariable>(location.root);
    return root = global ? moved_global(*global, unit.image) : location.root;
  };

  std::vector<Instruction*> users, addresses;
  for (Instruction& instruction : instructions(entry))
    (isa<GetElementPtrInst>(instruction) ? addresses : users).push_back(&instruction);
  for (Instruction* user : users) {
    if (isa<FenceInst>(user)) set_scope(*user, Space::device);
    for (Use& operand : user->operands()) {
      if (!operand->getType()->isPointerTy() || isa<Function>(operand)) continue;
      Location location = locate(operand);
      IRBuilder<> builder(user);
      // Workgroup addresses are 32 bits wide, and so is the arithmetic on them.
      Value* offset = location.space == Space::shared ? builder.CreateTrunc(location.offset, builder.getInt32Ty())
                                                      : location.offset;
      Value* address = builder.CreatePtrAdd(new_root(location), offset);
      operand.set(isa<CallInst>(user) ? builder.CreateAddrSpaceCast(address, builder.getPtrTy()) : address);
      set_scope(*user, location.space);
      if (location.space != Space::block) continue;
      if (isa<CallInst>(user))
        entry.addParamAttr(0, Attribute::get(entry.getContext(), "nvvm.grid_constant"));
      else
        user->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(entry.getContext(), {}));
    }
  }
  for (Instruction* address : addresses) address->eraseFromParent();
  kernel.eraseFromParent();
  for (GlobalVariable& global : make_early_inc_range(entry.getParent()->globals()))
    if (global.getAddressSpace() == generic_space) {
      global.replaceAllUsesWith(PoisonValue::get(global.getType()));
      global.eraseFromParent();
    }
  return entry;
}

}  // namespace treadle::compiler::cuda
