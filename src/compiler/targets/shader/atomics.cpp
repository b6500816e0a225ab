#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::Value;
constexpr AtomicOrdering relaxed = AtomicOrdering::Monotonic;

struct Atomic {
  llvm::Instruction* instruction;
  Access access;
  Location location;
};

void set_ordering(llvm::Instruction& load_or_store, AtomicOrdering ordering) {
  if (auto* load = dyn_cast<llvm::LoadInst>(&load_or_store)) return load->setOrdering(ordering);
  cast<llvm::StoreInst>(load_or_store).setOrdering(ordering);
}

// The atomics on memory that threads share. Those on other memory become plain accesses, and volatile words atomic.
std::vector<Atomic> find_atomics(llvm::Function& function) {
  std::vector<Atomic> atomics;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto access = access_of(instruction);
    if (!access) continue;
    if (!instruction.isAtomic() && !(instruction.isVolatile() && access->type->getPrimitiveSizeInBits() == 32))
      continue;
    const Location location = locate(access->pointer->get());
    if (location.space == Space::device || location.space == Space::shared) {
      if (!instruction.isAtomic()) set_ordering(instruction, relaxed);
      atomics.push_back({&instruction, *access, location});
    } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      llvm::lowerAtomicRMWInst(update);
    } else if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      llvm::lowerAtomicCmpXchgInst(swap);
    } else {
      set_ordering(instruction, AtomicOrdering::NotAtomic);
    }
  }
  return atomics;
}

bool is_native(const Atomic& atomic, const Abilities& abilities) {
  const auto* update = dyn_cast<AtomicRMWInst>(atomic.instruction);
  switch (update ? update->getOperation() : AtomicRMWInst::Xchg) {
    case AtomicRMWInst::Xchg:
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
    case AtomicRMWInst::And:
    case AtomicRMWInst::Or:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UMin:
    case AtomicRMWInst::UMax: return true;
    case AtomicRMWInst::Min:
    case AtomicRMWInst::Max: return abilities.signed_atomics;
    case AtomicRMWInst::FAdd:
    case AtomicRMWInst::FSub:
      return abilities.float_atomics && atomic.access.type->isFloatTy() && atomic.location.space == Space::device;
    default: return false;
  }
}

// What a writing atomic leaves in memory that held `old`.
Value* updated(llvm::IRBuilderBase& builder, llvm::Instruction& atomic, Value* old) {
  if (auto* store = dyn_cast<llvm::StoreInst>(&atomic)) return store->getValueOperand();
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic))
    return llvm::buildAtomicRMWValue(update->getOperation(), builder, old, update->getValOperand());
  auto& swap = cast<llvm::AtomicCmpXchgInst>(atomic);
  return builder.CreateSelect(builder.CreateICmpEQ(old, swap.getCompareOperand()), swap.getNewValOperand(), old);
}

// Does the atomic's work with a load, and a compare-and-swap loop if it writes, on the enclosing word of `bits`.
// Returns the value that it found.
Value* emulate(const Atomic& atomic, unsigned bits) {
  llvm::IRBuilder<> builder(atomic.instruction);
  llvm::IntegerType* word = builder.getIntNTy(bits);
  llvm::IntegerType* part = builder.getIntNTy(atomic.access.type->getPrimitiveSizeInBits());
  Value* pointer = atomic.access.pointer->get();
  Value* shift = builder.getIntN(bits, 0);
  if (part != word) {
    Value* offset = atomic.location.offset;
    pointer = builder.CreatePtrAdd(atomic.location.root, builder.CreateAnd(offset, ~uint64_t{7}));
    shift = builder.CreateShl(builder.CreateAnd(offset, 7), 3);
  }
  const auto extract = [&](Value* whole) {
    Value* low = part == word ? whole : builder.CreateTrunc(builder.CreateLShr(whole, shift), part);
    return builder.CreateBitCast(low, atomic.access.type);
  };
  llvm::LoadInst* first = builder.CreateAlignedLoad(word, pointer, llvm::Align(bits / 8));
  first->setOrdering(relaxed);
  if (!atomic.access.writes) return extract(first);

  llvm::BasicBlock* before = first->getParent();
  llvm::BasicBlock* loop = before->splitBasicBlock(atomic.instruction, "retry");
  llvm::BasicBlock* after = loop->splitBasicBlock(atomic.instruction, "swapped");
  loop->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(loop);
  llvm::PHINode* expected = builder.CreatePHI(word, 2);
  Value* old = extract(expected);
  Value* wanted = builder.CreateBitCast(updated(builder, *atomic.instruction, old), part);
  if (part != word) {
    Value* change = builder.CreateZExt(builder.CreateXor(wanted, builder.CreateBitCast(old, part)), word);
    wanted = builder.CreateXor(expected, builder.CreateShl(change, shift));
  }
  Value* swap = builder.CreateAtomicCmpXchg(pointer, expected, wanted, first->getAlign(), relaxed, relaxed);
  Value* found = builder.CreateExtractValue(swap, 0);
  builder.CreateCondBr(builder.CreateICmpEQ(found, expected), after, loop);
  expected->addIncoming(first, before);
  expected->addIncoming(found, loop);
  return old;
}

// The atomic again as shaders have it: on integers unless it adds floats, and never a subtraction.
Value* restate(const Atomic& atomic) {
  llvm::IRBuilder<> builder(atomic.instruction);
  llvm::Type* word = builder.getIntNTy(atomic.access.type->getPrimitiveSizeInBits());
  Value* pointer = atomic.access.pointer->get();
  const llvm::Align alignment = atomic.access.alignment;
  if (auto* store = dyn_cast<llvm::StoreInst>(atomic.instruction)) {
    Value* value = builder.CreateBitCast(store->getValueOperand(), word);
    builder.CreateAlignedStore(value, pointer, alignment)->setOrdering(relaxed);
    return nullptr;
  }
  if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(atomic.instruction))
    return builder.CreateExtractValue(builder.Insert(swap->clone()), 0);
  auto& update = cast<AtomicRMWInst>(*atomic.instruction);
  AtomicRMWInst::BinOp operation = update.getOperation();
  Value* value = update.getValOperand();
  if (operation == AtomicRMWInst::Sub) operation = AtomicRMWInst::Add, value = builder.CreateNeg(value);
  if (operation == AtomicRMWInst::FSub) operation = AtomicRMWInst::FAdd, value = builder.CreateFNeg(value);
  if (operation == AtomicRMWInst::Xchg) value = builder.CreateBitCast(value, word);
  return builder.CreateBitCast(builder.CreateAtomicRMW(operation, pointer, value, alignment, relaxed),
                               update.getType());
}

void replace_atomic(llvm::Instruction& atomic, Value* found) {
  if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
    Value* succeeded = llvm::IRBuilder<>(swap).CreateICmpEQ(found, swap->getCompareOperand());
    for (llvm::User* user : llvm::make_early_inc_range(swap->users())) {
      auto* part = cast<llvm::ExtractValueInst>(user);
      replace(*part, part->getIndices()[0] == 0 ? found : succeeded);
    }
  } else if (!atomic.use_empty()) {
    atomic.replaceAllUsesWith(found);
  }
  atomic.eraseFromParent();
}

}  // namespace

void lower_atomics(llvm::Function& function, const Abilities& abilities) {
  std::vector<Atomic> atomics = find_atomics(function);
  llvm::DenseMap<Value*, unsigned> widest;
  for (const Atomic& atomic : atomics) {
    unsigned& bits = widest[atomic.location.root];
    bits = std::max<unsigned>(bits, atomic.access.type->getPrimitiveSizeInBits());
  }
  for (Atomic& atomic : atomics) {
    atomic.location = locate(atomic.access.pointer->get());  // Its offset may have been an earlier atomic's result.
    const unsigned own = atomic.access.type->getPrimitiveSizeInBits();
    const unsigned bits = atomic.location.space == Space::shared ? widest[atomic.location.root] : own;
    const bool direct = atomic.access.writes && bits == own && is_native(atomic, abilities);
    replace_atomic(*atomic.instruction, direct ? restate(atomic) : emulate(atomic, bits));
  }
}

}  // namespace treadle::compiler::shader
