// A pointer becomes a pair: its root's tag, which is nearly always a constant, and an offset. In memory, and as an
// integer, the pair is packed: the tag from bit 48 up, plus the offset, plus the low bits of a buffer's real address so
// that tests of alignment come out right.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/debug/debug.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/pointer_roots.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr unsigned tag_shift = 48;

// No alignment that a kernel can ask about is larger than a page.
constexpr uint64_t low_address_bits = 4095;

// Where an access through a null or invented pointer is sent, so that its bounds check fails.
constexpr int64_t nowhere = -(int64_t{1} << 40);

struct Pointer {
  Value *tag, *offset;
};

class Resolver {
 public:
  explicit Resolver(Function& function) : function_(function), roots_(function), builder_(function.getContext()) {}

  void run() {
    std::vector<Instruction*> order;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
      for (Instruction& instruction : *block) order.push_back(&instruction);
    for (Instruction* instruction : order) {
      builder_.SetInsertPoint(instruction);
      rewrite(*instruction);
    }
    for (Instruction* instruction : replaced_)
      if (auto* phi = dyn_cast<PHINode>(instruction)) connect(*phi);
    for (const Choice& choice : choices_) branch_on_root(choice);
    for (Instruction* instruction : replaced_) instruction->dropAllReferences();
    for (Instruction* instruction : replaced_) instruction->eraseFromParent();
    for (GlobalVariable* table : roots_.tables()) table->replaceInitializer(packed(*table->getInitializer()));
  }

 private:
  // An access with several possible roots, each with the offset to use there.
  struct Choice {
    Instruction* access;
    Value* tag;
    std::vector<std::pair<unsigned, Value*>> cases;
  };

  Pointer parts(Value* pointer) {
    if (auto known = parts_.find(pointer); known != parts_.end()) return known->second;
    APInt offset(64, 0);
    Value* root = pointer->stripAndAccumulateConstantOffsets(function_.getDataLayout(), offset, true);
    if (auto* cast = dyn_cast<ConstantExpr>(root); cast && isa<ConstantInt>(cast->getOperand(0)))
      offset += dyn_cast<ConstantInt>(cast->getOperand(0))->getValue().zextOrTrunc(64);
    return {builder_.getInt32(roots_.tag(root)), builder_.getInt(offset)};
  }

  Value* has_tag(Value* tag, unsigned wanted) { return builder_.CreateICmpEQ(tag, builder_.getInt32(wanted)); }

  // The real address of whichever buffer `tag` names, and `otherwise` for any other root.
  Value* device_address(const SmallBitVector& candidates, Value* tag, Value* otherwise) {
    for (unsigned candidate : candidates.set_bits())
      if (auto* buffer = dyn_cast_or_null<Argument>(roots_.root(candidate));
          buffer && space_of(*buffer) == Space::device)
        otherwise =
            builder_.CreateSelect(has_tag(tag, candidate),
                                  load_argument(builder_, builder_.getInt64Ty(), address_offset(*buffer)), otherwise);
    return otherwise;
  }

  Value* shifted(Value* tag) { return builder_.CreateShl(builder_.CreateZExt(tag, builder_.getInt64Ty()), tag_shift); }

  Value* packed_start(const SmallBitVector& candidates, Value* tag) {
    return builder_.CreateOr(
        shifted(tag), builder_.CreateAnd(device_address(candidates, tag, builder_.getInt64(0)), low_address_bits));
  }

  Value* pack(Value* pointer) {
    return builder_.CreateAdd(packed_start(roots_.tags_of(pointer), parts(pointer).tag), parts(pointer).offset);
  }

  Pointer unpack(Value* bits, const SmallBitVector& candidates) {
    // Rounding to the nearest tag keeps a pointer just before its root with that root.
    Value* rounded = builder_.CreateAdd(bits, builder_.getInt64(uint64_t{1} << (tag_shift - 1)));
    Value* tag = builder_.CreateTrunc(builder_.CreateLShr(rounded, tag_shift), builder_.getInt32Ty());
    return {tag, builder_.CreateSub(bits, packed_start(candidates, tag))};
  }

  // A constant's value with integers for pointers, which have the same size and alignment.
  Constant* packed(Constant& constant) {
    if (constant.getType()->isPointerTy()) return cast<Constant>(pack(&constant));
    if (!isa<ConstantArray, ConstantStruct>(constant)) return &constant;
    std::vector<Constant*> members;
    for (Value* member : constant.operand_values()) members.push_back(packed(*cast<Constant>(member)));
    return ConstantStruct::getAnon(
        members, constant.getType()->isStructTy() && cast<StructType>(constant.getType())->isPacked());
  }

  Value* offset_of(GetElementPtrInst& element) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt constant(64, 0);
    element.collectOffset(function_.getDataLayout(), 64, indices, constant);
    Value* offset = parts(element.getPointerOperand()).offset;
    auto add = [&](Value* term) { offset = offset == builder_.getInt64(0) ? term : builder_.CreateAdd(offset, term); };
    for (const auto& [index, scale] : indices) {
      Value* wide = builder_.CreateSExtOrTrunc(index, builder_.getInt64Ty());
      add(scale.isOne() ? wide : builder_.CreateMul(wide, builder_.getInt(scale), "", false, element.isInBounds()));
    }
    if (!constant.isZero()) add(builder_.getInt(constant));
    return offset;
  }

  Pointer define(Instruction& pointer) {
    if (auto* element = dyn_cast<GetElementPtrInst>(&pointer))
      return {parts(element->getPointerOperand()).tag, offset_of(*element)};
    if (isa<PHINode>(pointer))
      return {builder_.CreatePHI(builder_.getInt32Ty(), 2), builder_.CreatePHI(builder_.getInt64Ty(), 2)};
    if (isa<SelectInst>(pointer)) {
      Pointer yes = parts(pointer.getOperand(1)), no = parts(pointer.getOperand(2));
      return {builder_.CreateSelect(pointer.getOperand(0), yes.tag, no.tag),
              builder_.CreateSelect(pointer.getOperand(0), yes.offset, no.offset)};
    }
    if (isa<FreezeInst>(pointer))
      return {builder_.CreateFreeze(parts(pointer.getOperand(0)).tag),
              builder_.CreateFreeze(parts(pointer.getOperand(0)).offset)};
    if (isa<IntToPtrInst>(pointer))
      return unpack(builder_.CreateZExt(pointer.getOperand(0), builder_.getInt64Ty()), roots_.tags_of(&pointer));
    auto* load = dyn_cast<LoadInst>(&pointer);
    if (!load || load->isAtomic()) fail(pointer, "a kernel cannot follow this pointer to a span or an array");
    LoadInst* bits = builder_.CreateAlignedLoad(builder_.getInt64Ty(), load->getPointerOperand(), load->getAlign());
    builder_.SetInsertPoint(bits);
    place(*bits, bits->getOperandUse(0), false);
    builder_.SetInsertPoint(load);
    return unpack(bits, roots_.tags_of(&pointer));
  }

  void connect(PHINode& phi) {
    for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      if (auto* tag = dyn_cast<PHINode>(parts(&phi).tag)) tag->addIncoming(parts(value).tag, block);
      cast<PHINode>(parts(&phi).offset)->addIncoming(parts(value).offset, block);
    }
  }

  Value* compare(ICmpInst& comparison) {
    Value *a = comparison.getOperand(0), *b = comparison.getOperand(1);
    if ((roots_.tags_of(a) | roots_.tags_of(b)).count() <= 1)
      return builder_.CreateICmp(comparison.getSignedPredicate(), parts(a).offset, parts(b).offset);
    // Two buffers may be the same memory, so only their real addresses can tell.
    auto address = [&](Value* pointer) {
      Value* tag = parts(pointer).tag;
      return builder_.CreateAdd(device_address(roots_.tags_of(pointer), tag, shifted(tag)), parts(pointer).offset);
    };
    return builder_.CreateICmp(comparison.getPredicate(), address(a), address(b));
  }

  bool is_writable(const Value& root) const {
    const auto* buffer = dyn_cast<Argument>(&root);
    if (buffer && buffer->getArgNo() > 0)
      return !function_.getAttributes().hasParamAttr(buffer->getArgNo(), const_attribute);
    return space_of(root) == Space::shared || space_of(root) == Space::local;
  }

  // Points `use` at a root and an offset.
  void place(Instruction& user, Use& use, bool writes) {
    SmallBitVector all = roots_.tags_of(use.get());
    auto [tag, offset] = parts(use.get());
    std::vector<unsigned> candidates;
    for (unsigned candidate : all.set_bits())
      if (candidate && (!writes || is_writable(*roots_.root(candidate)))) candidates.push_back(candidate);
    if (candidates.empty())
      fail(user, all.find_next(0) > 0
                     ? "a kernel cannot write to const memory"
                     : "this pointer does not lead to a span or an array; a kernel cannot make up addresses");
    Choice choice{&user, tag, {}};
    for (unsigned candidate : candidates) choice.cases.emplace_back(candidate, offset);
    if (candidates.size() < all.count())
      choice.cases.back().second =
          builder_.CreateSelect(has_tag(tag, candidates.back()), offset, builder_.getInt64(nowhere));
    use.set(address(choice.cases.back()));
    if (candidates.size() == 1) return;
    if (!access_of(user)) fail(user, "a native statement's pointer must lead to one span or array");
    choices_.push_back(std::move(choice));
  }

  Value* address(std::pair<unsigned, Value*> where) {
    Value* root = roots_.root(where.first);
    return where.second == builder_.getInt64(0) ? root : builder_.CreatePtrAdd(root, where.second);
  }

  // The pointer as the host has it, for a debugger to follow.
  Value* real_pointer(Value* pointer) {
    auto [tag, offset] = parts(pointer);
    const SmallBitVector candidates = roots_.tags_of(pointer);
    Value* real = ConstantPointerNull::get(builder_.getPtrTy());
    for (unsigned candidate : candidates.set_bits())
      if (candidate) real = builder_.CreateSelect(has_tag(tag, candidate), address({candidate, offset}), real);
    return real;
  }

  // The access already has the last root; each other one gets a copy of it.
  void branch_on_root(const Choice& choice) {
    Instruction* access = choice.access;
    for (auto where : drop_end(choice.cases)) {
      builder_.SetInsertPoint(access);
      Instruction *here = nullptr, *elsewhere = nullptr, *copy = access->clone();
      SplitBlockAndInsertIfThenElse(has_tag(choice.tag, where.first), access, &here, &elsewhere);
      BasicBlock* join = access->getParent();
      access->moveBefore(elsewhere->getIterator());
      builder_.SetInsertPoint(here);
      access_of(*copy)->pointer->set(address(where));  // NOLINT(bugprone-unchecked-optional-access): `place` checked
      copy->insertBefore(here->getIterator());
      if (access->use_empty()) continue;
      PHINode* result = PHINode::Create(access->getType(), 2, "", join->begin());
      access->replaceAllUsesWith(result);
      result->addIncoming(copy, copy->getParent());
      result->addIncoming(access, access->getParent());
    }
  }

  void rewrite(Instruction& instruction) {
    auto is_pointer = [](const Value* value) { return value->getType()->isPointerTy(); };
    if (isa<AllocaInst>(instruction)) return;
    if (is_pointer(&instruction)) {
      Pointer pointer = define(instruction);
      if (SmallBitVector tags = roots_.tags_of(&instruction); tags.count() == 1) {
        if (isa<PHINode>(instruction)) cast<PHINode>(pointer.tag)->eraseFromParent();
        pointer.tag = builder_.getInt32(tags.find_first());
      }
      parts_[&instruction] = pointer;
      replaced_.push_back(&instruction);
    } else if (isa<ICmpInst, PtrToIntInst, PtrToAddrInst>(instruction) && is_pointer(instruction.getOperand(0))) {
      auto* comparison = dyn_cast<ICmpInst>(&instruction);
      instruction.replaceAllUsesWith(
          comparison ? compare(*comparison)
                     : builder_.CreateTrunc(pack(instruction.getOperand(0)), instruction.getType()));
      replaced_.push_back(&instruction);
    } else if (std::optional<Access> access = access_of(instruction)) {
      if (isa<StoreInst>(instruction) && is_pointer(instruction.getOperand(0)))
        instruction.setOperand(0, pack(instruction.getOperand(0)));
      place(instruction, *access->pointer, access->writes);
    } else if (debug::is_call(instruction, "show")) {
      for (Use& argument : cast<CallInst>(instruction).args()) argument.set(real_pointer(argument));
    } else if (auto* call = dyn_cast<CallInst>(&instruction)) {
      for (Use& argument : call->args())
        if (is_pointer(argument)) place(instruction, argument, false);
    }
  }

  Function& function_;
  PointerRoots roots_;
  IRBuilder<> builder_;
  DenseMap<Value*, Pointer> parts_;
  std::vector<Instruction*> replaced_;
  std::vector<Choice> choices_;
};

// Arithmetic on a global's address may be folded into a constant, where no pass over instructions would see it.
void unfold_address_arithmetic(Function& function) {
  std::vector<Constant*> casts;
  auto find = [&](auto& self, Constant& constant) -> void {
    for (User* user : constant.users())
      if (auto* expression = dyn_cast<ConstantExpr>(user)) {
        if (expression->getType()->isPointerTy())
          self(self, *expression);
        else
          casts.push_back(expression);
      }
  };
  for (GlobalVariable& global : function.getParent()->globals()) find(find, global);
  convertUsersOfConstantsToInstructions(casts, &function, true, true);
}

}  // namespace

void resolve_pointers(Function& function) {
  unfold_address_arithmetic(function);
  Resolver(function).run();
}

}  // namespace treadle::compiler
