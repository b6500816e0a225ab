// Pointers, loads and stores.
#include <llvm/IR/MDBuilder.h>

#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using Kind = Type::Kind;
using Memory = Pointee::Memory;

namespace {

void require(Reader& r, Operand& pointer, Value* condition) {
  Value*& known = pointer.scalars[inside];
  known = known == r.builder.getTrue() ? condition : r.builder.CreateAnd(known, condition);
}

void advance(Reader& r, Operand& pointer, const Type& part, Value* offset, uint64_t multiple_of) {
  if (auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(offset)) multiple_of = fixed->getZExtValue();
  pointer.scalars[address] = r.builder.CreatePtrAdd(pointer.scalars[address], offset);
  pointer.pointee.alignment = llvm::commonAlignment(pointer.pointee.alignment, multiple_of);
  pointer.pointee.type = &part;
}

// Calls `access` with the address and alignment of each scalar of a value, if all of it is within bounds.
Scalars access_each(Reader& r, Operand pointer, llvm::function_ref<Value*(const Type&, Value*, llvm::Align)> access) {
  const Type& type = *pointer.pointee.type;
  if (type.unsized) throw Invalid("an array of any length is read or written whole");
  if (auto array = open_array(type))
    require(r, pointer, r.builder.CreateICmpUGE(pointer.scalars[room], r.builder.getInt32(array->type->count)));
  return guarded(r, pointer.scalars[inside], [&] {
    Scalars results;
    for_each_scalar(type, [&](const Type& scalar, uint64_t offset) {
      llvm::Align alignment =
          std::max(llvm::commonAlignment(pointer.pointee.alignment, offset), llvm::Align(scalar.size));
      if (Value* result =
              access(scalar, r.builder.CreatePtrAdd(pointer.scalars[address], r.builder.getInt64(offset)), alignment))
        results.push_back(result);
    });
    return results;
  });
}

// Relaxed atomics pass by the caches that other groups cannot see. No device has any under 32 bits.
bool is_atomic(const Operand& pointer, const Type& scalar) {
  return pointer.pointee.memory == Memory::coherent && scalar.size >= 4;
}

llvm::Type* stored_type(Reader& r, const Operand& pointer, const Type& scalar) {
  return scalar.dtype == DType::boolean || is_atomic(pointer, scalar) ? r.builder.getIntNTy(8 * scalar.size)
                                                                      : scalar.held;
}

// A shader indexes a constant array by copying it to a variable. LLVM reads the original in place if that copy is
// whole.
bool copy_table(Reader& r, const Operand& pointer, const Scalars& scalars) {
  const Type& type = *pointer.pointee.type;
  if (type.kind != Kind::array || !llvm::isa<llvm::AllocaInst>(pointer.scalars[address]) || !type.held ||
      type.dtype == DType::boolean || !llvm::all_of(scalars, [&](Value* value) {
        return llvm::isa<llvm::Constant>(value) && value->getType() == type.held;
      }))
    return false;
  std::vector<llvm::Constant*> numbers(type.size / type.grain, llvm::Constant::getNullValue(type.held));
  const auto* next = scalars.begin();
  for_each_scalar(
      type, [&](const Type&, uint64_t offset) { numbers[offset / type.grain] = llvm::cast<llvm::Constant>(*next++); });
  llvm::Constant* contents = llvm::ConstantArray::get(llvm::ArrayType::get(type.held, numbers.size()), numbers);
  auto same = llvm::find_if(r.module.globals(), [&](auto& known) {
    return known.isConstant() && known.hasInitializer() && known.getInitializer() == contents;
  });
  llvm::GlobalVariable* table = same != r.module.global_end()
                                    ? &*same
                                    : new llvm::GlobalVariable(r.module, contents->getType(), true,
                                                               llvm::GlobalValue::PrivateLinkage, contents, "table");
  table->setAlignment(llvm::Align(16));
  r.builder.CreateMemCpy(pointer.scalars[address], pointer.pointee.alignment, table, table->getAlign(), type.size);
  return true;
}

// Vulkan's memory model says of each access, and not of the variable, that other groups must see it.
Operand with_flags(Operand pointer, std::span<const uint32_t> flags) {
  using enum spv::MemoryAccessMask;
  if (pointer.pointee.memory == Memory::buffer && !flags.empty() &&
      (flags[0] & static_cast<uint32_t>(Volatile | MakePointerAvailable | MakePointerVisible)))
    pointer.pointee.memory = Memory::coherent;
  return pointer;
}

}  // namespace

bool have_one_layout(const Pointee& a, const Pointee& b) {
  auto same = [](const Type* x, const Type* y) {
    return x == y || (x && y && x->is_sequence() && x->kind == y->kind && x->dtype == y->dtype &&
                      std::tie(x->size, x->stride, x->open) == std::tie(y->size, y->stride, y->open));
  };
  return same(a.type, b.type) && same(a.texels, b.texels) &&
         (a.memory == Memory::coherent) == (b.memory == Memory::coherent);
}

Operand index_into(Reader& r, Operand pointer, Value* index) {
  llvm::IRBuilder<>& b = r.builder;
  const Type* type = pointer.pointee.type;
  auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (type && type->kind == Kind::record && fixed && fixed->getZExtValue() < type->members.size()) {
    const Type::Member& member = type->members[fixed->getZExtValue()];
    advance(r, pointer, *member.type, b.getInt64(member.offset), member.offset);
    return pointer;
  }
  if (!type || !type->is_sequence() || !index->getType()->isIntegerTy()) throw Invalid("an index selects nothing");
  if (index->getType()->getIntegerBitWidth() < 32) index = b.CreateZExt(index, b.getInt32Ty());
  if (pointer.scalars.size() > pointer_parts) {
    pointer.scalars = pick(r, pointer.scalars, type->count, index);
    for (size_t i = inside; i < pointer.scalars.size(); i += pointer_parts)
      pointer.scalars[i] = b.CreateAnd(pointer.scalars[i],
                                       b.CreateICmpULT(index, llvm::ConstantInt::get(index->getType(), type->count)));
    pointer.pointee.type = type->element;
    return pointer;
  }
  // A negative index counts as a large one.
  auto below = [&](Value* limit) {
    require(r, pointer, b.CreateICmpULT(index, b.CreateZExt(limit, index->getType())));
  };
  if (type->open) below(pointer.scalars[room]);
  if (type->count != 0) below(b.getInt32(type->count));
  Value* wide = b.CreateZExt(b.CreateTrunc(index, b.getInt32Ty()), b.getInt64Ty());
  advance(r, pointer, *type->element, b.CreateMul(wide, b.getInt64(type->stride), "", true, true), type->stride);
  return pointer;
}

Scalars guarded(Reader& r, Value* condition, llvm::function_ref<Scalars()> access) {
  llvm::IRBuilder<>& b = r.builder;
  if (condition == b.getTrue()) return access();
  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* within = llvm::BasicBlock::Create(b.getContext(), "within", before->getParent());
  llvm::BasicBlock* after = llvm::BasicBlock::Create(b.getContext(), "", before->getParent());
  b.CreateCondBr(condition, within, after, llvm::MDBuilder(b.getContext()).createLikelyBranchWeights());
  b.SetInsertPoint(within);
  Scalars results = access();
  within = b.CreateBr(after)->getParent();
  b.SetInsertPoint(after);
  for (Value*& result : results) {
    llvm::PHINode* either = b.CreatePHI(result->getType(), 2);
    either->addIncoming(result, within);
    either->addIncoming(llvm::Constant::getNullValue(result->getType()), before);
    result = either;
  }
  return results;
}

Operand load(Reader& r, const Operand& pointer) {
  llvm::IRBuilder<>& b = r.builder;
  return access_each(r, pointer, [&](const Type& scalar, Value* at, llvm::Align alignment) {
    llvm::LoadInst* value = b.CreateAlignedLoad(stored_type(r, pointer, scalar), at, alignment);
    if (is_atomic(pointer, scalar)) value->setAtomic(llvm::AtomicOrdering::Monotonic);
    if (pointer.pointee.memory == Memory::constant)
      value->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b.getContext(), {}));
    return scalar.dtype == DType::boolean ? b.CreateIsNotNull(value) : b.CreateBitCast(value, scalar.held);
  });
}

void store(Reader& r, const Operand& pointer, const Scalars& scalars) {
  if (scalars.size() != pointer.pointee.type->scalars || pointer.pointee.texels)
    throw Invalid("a value does not fit where it is stored");
  if (pointer.pointee.memory == Memory::constant)
    throw Invalid("a shader cannot write to a constant buffer or push constants");
  if (copy_table(r, pointer, scalars)) return;
  const auto* next = scalars.begin();
  access_each(r, pointer, [&](const Type& scalar, Value* at, llvm::Align alignment) -> Value* {
    if ((*next)->getType() != scalar.held) throw Invalid("a value is stored as another type");
    llvm::StoreInst* write = r.builder.CreateAlignedStore(
        r.builder.CreateZExtOrBitCast(*next++, stored_type(r, pointer, scalar)), at, alignment);
    if (is_atomic(pointer, scalar)) write->setAtomic(llvm::AtomicOrdering::Monotonic);
    return nullptr;
  });
}

Result read_memory(Reader& r, const Instruction& in) {
  switch (in.op) {
    case Op::OpAccessChain:
    case Op::OpInBoundsAccessChain: {
      Operand pointer = r[in[0]];
      for (Id index : in.from(1)) pointer = index_into(r, pointer, r.scalar(index));
      return pointer;
    }
    case Op::OpArrayLength: return r.pointer(in[0]).scalars[room];
    case Op::OpLoad:
      if (r[in[0]].pointee.texels) return std::nullopt;
      return load(r, with_flags(r.pointer(in[0]), in.from(1)));
    case Op::OpStore:
      // Memory keeps a pointer's address, and its layout must follow from its type.
      if (const Operand& value = r[in[1]];
          value.type->is_pointer() && !have_one_layout(value.pointee, {value.type->element}))
        throw Missing{"variables that hold such a resource", "a store of one"};
      store(r, with_flags(r.pointer(in[0]), in.from(2)), r[in[1]].scalars);
      return Operand();
    case Op::OpCopyMemory:
      store(r, with_flags(r.pointer(in[0]), in.from(2)), load(r, with_flags(r.pointer(in[1]), in.from(2))).scalars);
      return Operand();
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
