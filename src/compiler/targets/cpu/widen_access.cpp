// Loads and stores, from the cheapest form down: one scalar, one vector, a wider vector and a shuffle, a gather.
#include <llvm/IR/PatternMatch.h>

#include <bit>

#include "compiler/targets/cpu/widening.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
using namespace PatternMatch;
namespace {

// Lanes this many elements apart take as many loads and half as many shuffles, which still beats a gather's load per
// lane.
constexpr int64_t max_step = 4;

class AccessWidener {
 public:
  AccessWidener(Widening& widening, Instruction& instruction)
      : widening_(widening),
        builder_(widening.builder),
        instruction_(instruction),
        pointer_(getLoadStorePointerOperand(&instruction)),
        stored_(isa<StoreInst>(instruction) ? instruction.getOperand(0) : nullptr),
        type_(getLoadStoreType(&instruction)),
        bytes_(type_->isPointerTy() ? 8 : type_->getScalarSizeInBits() / 8),
        shape_(widening.shapes(pointer_)),
        bits_(shape_.parts | (stored_ ? widening.shapes(stored_).parts : 0)),
        step_(shape_.stride / bytes_),
        // Working memory is small, so 32 bits of an active lane's offset give the rest.
        narrow_(!shape_.proven() && shape_.proven_bits >= 32 && in_scratch(pointer_)) {}

  // Whether the access has a better form than a gather or scatter.
  bool regular() const {
    return !shape_.varying && shape_.stride % bytes_ == 0 &&
           (std::abs(step_) <= 1 || (widening_.machine.masks(bytes_) && std::abs(step_) <= max_step));
  }

  // Adds what that form relies on.
  void add_conditions(Conditions& conditions) {
    for (const unsigned part : widening_.parts(bits_)) {
      if (!narrow_) conditions.insert_range(widening_.form(pointer_, part).guards);
      if (Value* active = widening_.active(part, bits_)) {
        // The gang has an active thread, but this part's address is safe only if it has one itself.
        if (step_ == 0 && bits_ != 0) conditions.insert(builder_.CreateIsNotNull(widening_.bits(active)));
        if (step_ != 0 && (step_ != 1 || !widening_.machine.masks(bytes_)))
          conditions.insert(builder_.CreateIsNull(builder_.CreateNot(widening_.bits(active))));
      }
    }
  }

  Values usual() {
    if (!regular()) return each(&AccessWidener::scattered);
    return each(step_ == 0 ? &AccessWidener::single : &AccessWidener::packed);
  }

  Values otherwise() {
    return each(shape_.scalar() && !stored_ ? &AccessWidener::single_if_active : &AccessWidener::scattered);
  }

 private:
  Values each(Value* (AccessWidener::*access)(unsigned)) {
    Values results;
    for (const unsigned part : widening_.parts(bits_)) results.push_back((this->*access)(part));
    return stored_ ? Values{} : results;
  }

  Value* root() const { return widening_.first(cast<User>(pointer_)->getOperand(0)); }
  Value* offset() const { return cast<User>(pointer_)->getOperand(1); }

  Value* first_address(unsigned part) {
    if (!narrow_) return widening_.first(pointer_, part);
    Value* low = builder_.CreateTrunc(widening_.first(offset(), part), builder_.getInt32Ty());
    return builder_.CreatePtrAdd(root(), builder_.CreateSExt(low, builder_.getInt64Ty()));
  }

  // All lanes have one address. Of those that store, the last wins.
  Value* single(unsigned part) {
    if (!stored_) {
      Value* value = builder_.CreateLoad(type_, first_address(part), instruction_.getName());
      return shape_.scalar() ? value : builder_.CreateVectorSplat(widening_.gang.lanes, value);
    }
    if (widening_.shapes(stored_).scalar())
      return builder_.CreateStore(widening_.first(stored_, part), first_address(part));
    Value* lane = builder_.getInt32(widening_.gang.lanes - 1);
    if (Value* active = widening_.active(part, bits_)) {
      Value* bits = builder_.CreateZExt(widening_.bits(active), builder_.getInt32Ty());
      lane = builder_.CreateXor(builder_.CreateBinaryIntrinsic(Intrinsic::ctlz, bits, builder_.getTrue()), 31);
    }
    return builder_.CreateStore(builder_.CreateExtractElement(widening_.vector(stored_, part), lane),
                                first_address(part));
  }

  Value* single_if_active(unsigned part) {
    Value* address = first_address(part);
    if (Value* active = widening_.active(part, bits_))
      address =
          builder_.CreateSelect(builder_.CreateIsNotNull(widening_.bits(active)), address, widening_.temporary(type_));
    return builder_.CreateLoad(type_, address);
  }

  // The lanes lie `step_` elements apart within one vector. Unless they are consecutive, all are active.
  Value* packed(unsigned part) {
    const int lanes = widening_.gang.lanes, distance = std::abs(step_);
    const int length = std::bit_ceil<unsigned>(lanes * distance);
    SmallVector<int, 16> positions;
    SmallVector<int, 64> sources(length, PoisonMaskElem);
    SmallVector<Constant*, 64> touched(length, builder_.getFalse());
    for (int lane = 0; lane < lanes; ++lane) {
      positions.push_back((step_ > 0 ? lane : lanes - 1 - lane) * distance);
      sources[positions.back()] = lane;
      touched[positions.back()] = builder_.getTrue();
    }
    Value* address = first_address(part);
    if (step_ < 0) address = builder_.CreatePtrAdd(address, builder_.getInt64(widening_.shapes.span(shape_)));
    Value* mask = distance > 1 ? ConstantVector::get(touched) : nullptr;
    if (step_ == 1 && widening_.machine.masks(bytes_)) mask = widening_.active(part, bits_);

    const Align alignment(bytes_);
    if (stored_) {
      Value* value = widening_.vector(stored_, part);
      if (step_ != 1) value = builder_.CreateShuffleVector(value, sources);
      const auto whole = [&] { return builder_.CreateAlignedStore(value, address, alignment), Values{}; };
      const auto masked = [&] { return builder_.CreateMaskedStore(value, address, alignment, mask), Values{}; };
      if (!mask) return whole(), nullptr;
      if (step_ != 1 || widening_.machine.mask_registers) return masked(), nullptr;
      // AVX2's store under a mask takes 18 cycles on some processors, and most masks are full.
      Conditions full;
      full.insert(builder_.CreateIsNull(builder_.CreateNot(widening_.bits(mask))));
      return widening_.branch(full, whole, masked), nullptr;
    }
    VectorType* type = FixedVectorType::get(type_, length);
    Value* value =
        mask ? cast<Value>(builder_.CreateMaskedLoad(type, address, alignment, mask, Constant::getNullValue(type)))
             : builder_.CreateAlignedLoad(type, address, alignment);
    return step_ == 1 ? value : builder_.CreateShuffleVector(value, positions);
  }

  // Each lane's address, if possible as a scalar plus scaled 32-bit indices: a register holds twice as many of those.
  Value* addresses(unsigned part) {
    if (!isa<GetElementPtrInst>(pointer_) || shape_.proven()) return widening_.vector(pointer_, part);
    Value *base = root(), *rest = offset(), *index = nullptr;
    uint64_t scale = 1, shift = 0;
    const auto add = [&](Value* units) {
      base = builder_.CreatePtrAdd(base, builder_.CreateMul(units, builder_.getInt64(scale)));
    };
    for (Value *a = nullptr, *b = nullptr;; rest = a) {
      if (match(rest, m_AddLike(m_Value(a), m_Value(b)))) {
        if (widening_.shapes(a).scalar()) std::swap(a, b);
        if (!widening_.shapes(b).scalar()) break;
        add(widening_.first(b, part));
      } else if (match(rest, m_Shl(m_Value(a), m_ConstantInt(shift))) && shift <= 3 && scale << shift <= 8) {
        scale <<= shift;
      } else {
        break;
      }
    }
    VectorType* words = widening_.vector_of(builder_.getInt32Ty());
    if (match(rest, m_ZExtOrSExt(m_Value(index)))) {
      const bool is_signed = isa<SExtInst>(rest) || cast<Instruction>(rest)->hasNonNeg();
      // The instruction reads indices as signed, so unsigned ones are counted from the middle of their range.
      const bool biased = !is_signed && index->getType()->isIntegerTy(32);
      index = builder_.CreateIntCast(widening_.vector(index, part), words, is_signed);
      if (biased) {
        index = builder_.CreateXor(index, uint64_t{1} << 31);
        add(builder_.getInt64(uint64_t{1} << 31));
      }
    } else if (in_scratch(pointer_)) {
      base = root();
      scale = 1;
      index = builder_.CreateTrunc(widening_.vector(offset(), part), words);
    } else {
      index = widening_.vector(rest, part);
    }
    return builder_.CreateGEP(builder_.getIntNTy(scale * 8), base, index);
  }

  Value* scattered(unsigned part) {
    const Machine& machine = widening_.machine;
    const bool has_instruction = machine.masks(bytes_) && bytes_ >= 4 && (!stored_ || machine.mask_registers);
    Value *pointers = addresses(part), *mask = widening_.active(part, bits_);
    // Lane by lane, it is cheaper to send the inactive ones somewhere harmless than to branch round each.
    if (mask && !has_instruction) {
      Value* harmless = builder_.CreateVectorSplat(widening_.gang.lanes, widening_.temporary(type_));
      pointers = builder_.CreateSelect(std::exchange(mask, nullptr), pointers, harmless);
    }
    if (stored_) return builder_.CreateMaskedScatter(widening_.vector(stored_, part), pointers, Align(bytes_), mask);
    VectorType* type = widening_.vector_of(type_);
    return builder_.CreateMaskedGather(type, pointers, Align(bytes_), mask, Constant::getNullValue(type));
  }

  Widening& widening_;
  IRBuilder<>& builder_;
  Instruction& instruction_;
  Value* pointer_;
  // Null in a load.
  Value* stored_;
  Type* type_;
  int64_t bytes_;
  Shape shape_;
  // The bits of a part's index that the access depends on.
  unsigned bits_;
  int64_t step_;
  bool narrow_;
};

}  // namespace

void widen_accesses(Widening& widening, Checks& checks, ArrayRef<Instruction*> instructions) {
  std::vector<AccessWidener> accesses;
  Conditions conditions;
  for (Instruction* instruction : instructions)
    if (accesses.emplace_back(widening, *instruction).regular()) accesses.back().add_conditions(conditions);
  const auto all = [&](Values (AccessWidener::*form)()) {
    Values results;
    for (AccessWidener& access : accesses) results.append((access.*form)());
    return results;
  };
  const Values results = checks.before(
      conditions, [&] { return all(&AccessWidener::usual); }, [&] { return all(&AccessWidener::otherwise); });
  ArrayRef<Value*> rest = results;
  for (Instruction* load : make_filter_range(instructions, IsaPred<LoadInst>)) {
    const size_t count = widening.parts(load).size();
    widening.define(load, Values(rest.take_front(count)));
    rest = rest.drop_front(count);
  }
}

void widen_prefetch(Widening& widening, Value* pointer) {
  IRBuilder<>& builder = widening.builder;
  const Shape shape = widening.shapes(pointer);
  const auto fetch = [&](Value* address) {
    // For reading. The second-level cache can wait for more lines at once than the first, and holds the working memory.
    const unsigned locality = in_scratch(pointer) ? 3 : 2;
    builder.CreateIntrinsic(Intrinsic::prefetch, {address->getType()},
                            {address, builder.getInt32(0), builder.getInt32(locality), builder.getInt32(1)});
  };
  // Parts that share a line need it once.
  const bool one_line = shape.stride * widening.gang.lanes * widening.gang.parts_x <= int64_t{Scratch::cache_line};
  for (const unsigned part :
       widening.parts(shape.dense() && one_line ? shape.parts & -widening.gang.parts_x : shape.parts)) {
    if (!shape.dense() && !shape.scalar())
      fetch(builder.CreateExtractElement(widening.vector(pointer, part), widening.gang.lanes - 1));
    else
      for (int64_t bytes = 0; bytes <= widening.shapes.span(shape); bytes += Scratch::cache_line)
        fetch(builder.CreatePtrAdd(widening.first(pointer, part), builder.getInt64(bytes)));
  }
}

}  // namespace treadle::compiler::cpu
