// Atomics, barriers and fences.
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using Semantics = spv::MemorySemanticsMask;

namespace {

bool has(uint64_t semantics, Semantics wanted) { return (semantics & static_cast<uint32_t>(wanted)) != 0; }

AtomicOrdering ordering_of(uint64_t semantics, bool reads, bool writes) {
  Semantics both = Semantics::AcquireRelease | Semantics::SequentiallyConsistent;
  bool acquires = reads && has(semantics, Semantics::Acquire | both),
       releases = writes && has(semantics, Semantics::Release | both);
  if (acquires) return releases ? AtomicOrdering::AcquireRelease : AtomicOrdering::Acquire;
  return releases ? AtomicOrdering::Release : AtomicOrdering::Monotonic;
}

// Whether a barrier orders accesses to buffers as other groups see them.
bool spans_device(Reader& r, Id scope, Id semantics) {
  using enum spv::Scope;
  return llvm::is_contained({CrossDevice, Device, QueueFamily}, static_cast<spv::Scope>(r.constant(scope))) &&
         has(r.constant(semantics), Semantics::UniformMemory | Semantics::ImageMemory);
}

void control_barrier(Reader& r, const Instruction& in) {
  llvm::BasicBlock* block = r.builder.GetInsertBlock();
  if (spans_device(r, in[1], in[2])) r.builder.CreateFence(AtomicOrdering::SequentiallyConsistent);
  if (static_cast<spv::Scope>(r.constant(in[0])) == spv::Scope::Subgroup) {
    mark_loops(r, call_builtin(r.builder, Builtin::subgroup_barrier, r.builder.getVoidTy()));
    return;
  }
  // GLSL's habit is `memoryBarrierShared(); barrier();`, and the second does the work of the first.
  if (!block->empty() && builtin_of(block->back()) == Builtin::group_fence) block->back().eraseFromParent();
  call_builtin(r.builder, Builtin::barrier, r.builder.getVoidTy());
}

std::optional<AtomicRMWInst::BinOp> update_of(Op op) {
  switch (op) {
    case Op::OpAtomicExchange: return AtomicRMWInst::Xchg;
    case Op::OpAtomicIIncrement:
    case Op::OpAtomicIAdd: return AtomicRMWInst::Add;
    case Op::OpAtomicIDecrement:
    case Op::OpAtomicISub: return AtomicRMWInst::Sub;
    case Op::OpAtomicSMin: return AtomicRMWInst::Min;
    case Op::OpAtomicSMax: return AtomicRMWInst::Max;
    case Op::OpAtomicUMin: return AtomicRMWInst::UMin;
    case Op::OpAtomicUMax: return AtomicRMWInst::UMax;
    case Op::OpAtomicAnd: return AtomicRMWInst::And;
    case Op::OpAtomicOr: return AtomicRMWInst::Or;
    case Op::OpAtomicXor: return AtomicRMWInst::Xor;
    case Op::OpAtomicFAddEXT: return AtomicRMWInst::FAdd;
    case Op::OpAtomicFMinEXT: return AtomicRMWInst::FMin;
    case Op::OpAtomicFMaxEXT: return AtomicRMWInst::FMax;
    default: return std::nullopt;
  }
}

// Gives the earlier value, or null for a store.
Value* atomic(Reader& r, const Instruction& in, Value* at, const Type& type) {
  llvm::IRBuilder<>& b = r.builder;
  llvm::Type* word = b.getIntNTy(8 * type.size);
  llvm::Align alignment(type.size);
  AtomicOrdering ordering = ordering_of(r.constant(in[2]), in.op != Op::OpAtomicStore, in.op != Op::OpAtomicLoad);
  auto operand = [&](size_t index, llvm::Type* as) {
    if (r.scalar(in[index])->getType() != type.held)
      throw Invalid("an atomic's operand does not have the type of its target");
    return b.CreateBitCast(r.scalar(in[index]), as);
  };
  if (in.op == Op::OpAtomicStore) {
    b.CreateAlignedStore(operand(3, word), at, alignment)->setAtomic(ordering);
    return nullptr;
  }
  if (in.op == Op::OpAtomicLoad) {
    llvm::LoadInst* load = b.CreateAlignedLoad(word, at, alignment);
    load->setAtomic(ordering);
    return load;
  }
  std::optional<AtomicRMWInst::BinOp> update = update_of(in.op);
  if (!update)
    return b.CreateExtractValue(b.CreateAtomicCmpXchg(at, operand(5, word), operand(4, word), alignment, ordering,
                                                      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering)),
                                0);
  Value* value = in.from(3).empty() ? llvm::ConstantInt::get(word, 1)
                                    : operand(3, AtomicRMWInst::isFPOperation(*update) ? type.held : word);
  return b.CreateAtomicRMW(*update, at, value, alignment, ordering);
}

}  // namespace

Result read_synchronization(Reader& r, const Instruction& in) {
  if (in.op == Op::OpControlBarrier) {
    control_barrier(r, in);
    return Operand();
  }
  if (in.op == Op::OpMemoryBarrier) {
    if (spans_device(r, in[0], in[1]))
      r.builder.CreateFence(AtomicOrdering::SequentiallyConsistent);
    else
      call_builtin(r.builder, Builtin::group_fence, r.builder.getVoidTy());
    return Operand();
  }
  if (!update_of(in.op) &&
      !llvm::is_contained({Op::OpAtomicLoad, Op::OpAtomicStore, Op::OpAtomicCompareExchange}, in.op))
    return std::nullopt;
  const Operand& pointer = r.pointer(in[0]);
  const Type& type = *pointer.pointee.type;
  if (type.kind != Type::Kind::scalar || type.size < 4 || type.dtype == DType::boolean)
    throw Missing{"atomics on other than numbers of 32 or 64 bits", "one"};
  if (pointer.pointee.memory == Pointee::Memory::constant) throw Invalid("an atomic's target is constant");
  return guarded(r, pointer.scalars[inside], [&] {
    Value* earlier = atomic(r, in, pointer.scalars[address], type);
    return earlier ? Scalars{r.builder.CreateBitCast(earlier, type.held)} : Scalars{};
  });
}

}  // namespace treadle::compiler::spirv
