// Subgroup operations, which HLSL calls wave operations.
#include "compiler/frontend/spirv/reader.hpp"
#include "compiler/passes/loop_marks.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::spirv {

using spv::GroupOperation;

namespace {

// How an arithmetic operation combines lanes: its name in the shader library, and what it starts from.
struct Combination {
  enum Start : uint8_t { zero, one, all_ones, least, greatest };
  std::string_view name;
  Start start;
  bool is_signed = false;
};

const std::map<Op, Combination> combinations = {
    {Op::OpGroupNonUniformIAdd, {"wave_add", Combination::zero}},
    {Op::OpGroupNonUniformFAdd, {"wave_add", Combination::zero}},
    {Op::OpGroupNonUniformIMul, {"wave_multiply", Combination::one}},
    {Op::OpGroupNonUniformFMul, {"wave_multiply", Combination::one}},
    {Op::OpGroupNonUniformUMin, {"wave_min", Combination::all_ones}},
    {Op::OpGroupNonUniformFMin, {"wave_min", Combination::greatest}},
    {Op::OpGroupNonUniformSMin, {"wave_signed_min", Combination::greatest, true}},
    {Op::OpGroupNonUniformUMax, {"wave_max", Combination::zero}},
    {Op::OpGroupNonUniformFMax, {"wave_max", Combination::least}},
    {Op::OpGroupNonUniformSMax, {"wave_signed_max", Combination::least, true}},
    {Op::OpGroupNonUniformBitwiseAnd, {"wave_and", Combination::all_ones}},
    {Op::OpGroupNonUniformLogicalAnd, {"wave_and", Combination::all_ones}},
    {Op::OpGroupNonUniformBitwiseOr, {"wave_or", Combination::zero}},
    {Op::OpGroupNonUniformLogicalOr, {"wave_or", Combination::zero}},
    {Op::OpGroupNonUniformBitwiseXor, {"wave_xor", Combination::zero}},
    {Op::OpGroupNonUniformLogicalXor, {"wave_xor", Combination::zero}}};

Value* identity(llvm::Type* type, Combination::Start start) {
  if (start == Combination::zero) return llvm::Constant::getNullValue(type);
  if (start == Combination::all_ones) return llvm::Constant::getAllOnesValue(type);
  bool least = start == Combination::least;
  if (type->isFloatingPointTy())
    return start == Combination::one ? llvm::ConstantFP::get(type, 1) : llvm::ConstantFP::getInfinity(type, least);
  unsigned bits = type->getScalarSizeInBits();
  return llvm::ConstantInt::get(type, start == Combination::one ? llvm::APInt(bits, 1)
                                      : least                   ? llvm::APInt::getSignedMinValue(bits)
                                                                : llvm::APInt::getSignedMaxValue(bits));
}

class Subgroup {
 public:
  explicit Subgroup(Reader& r) : r_(r), b_(r.builder) {}

  void need_quads() { b_.GetInsertBlock()->getParent()->addFnAttr(quads_attribute); }
  Value* lane() { return r_.query(Builtin::subgroup_lane); }
  Value* word(Id id) { return b_.CreateZExtOrTrunc(r_.scalar(id), b_.getInt32Ty()); }
  Value* ballot(Value* condition) {
    return mark_loops(r_, call_builtin(b_, Builtin::ballot, b_.getInt64Ty(), condition));
  }
  Value* first_lane() { return r_.library("lowest_lane", ballot(b_.getTrue())); }
  Value* all(Value* condition) { return b_.CreateIsNull(ballot(b_.CreateNot(condition))); }
  Value* any(Value* condition) { return b_.CreateIsNotNull(ballot(condition)); }
  Value* below(Value* end) { return r_.library("lanes_between", {b_.getInt32(0), end}); }

  // The lanes of a ballot's four words that the subgroup has.
  Value* mask(Id id) {
    return b_.CreateAnd(regroup(r_, r_[id].scalars, b_.getInt64Ty())[0], below(r_.query(Builtin::subgroup_size)));
  }

  Scalars shuffle(const Scalars& values, Value* source) {
    return each([&](Value* x) { return call("wave_shuffle", x, false, {source}); }, values);
  }

  Scalars in_quad(const Scalars& values, Value* source) {
    need_quads();
    return shuffle(values, source);
  }

  Value* all_equal(const Scalars& values) {
    Value* same = b_.getTrue();
    for (auto [own, first] : llvm::zip(values, shuffle(values, first_lane())))
      same = b_.CreateAnd(own->getType()->isIntegerTy() ? b_.CreateICmpEQ(own, first) : b_.CreateFCmpOEQ(own, first),
                          same);
    return all(same);
  }

  // The lanes that hold the same value as this one.
  Value* matching(const Scalars& values) {
    Value* lanes = b_.getInt64(-1);
    for (Value* x : values) lanes = b_.CreateAnd(mark_loops(r_, r_.library("wave_match", widened(x, false))), lanes);
    return lanes;
  }

  Value* count_bits(Value* lanes, GroupOperation operation) {
    if (operation != GroupOperation::Reduce)
      lanes = b_.CreateAnd(lanes, below(b_.CreateAdd(lane(), b_.getInt32(operation == GroupOperation::InclusiveScan))));
    return b_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, lanes);
  }

  // The first lane of this one's cluster.
  Value* cluster(Value* size) { return b_.CreateAnd(lane(), b_.CreateNeg(size)); }

  Scalars combine(const Instruction& in, const Combination& how) {
    // The library's modes are SPIR-V's first three: reduce, inclusive scan and exclusive scan.
    uint32_t mode = in[1];
    Value* among = nullptr;
    if (GroupOperation{mode} == GroupOperation::ClusteredReduce) {
      need_quads();
      among = r_.library("lanes_between", {cluster(word(in[3])), b_.CreateAdd(cluster(word(in[3])), word(in[3]))});
      mode = static_cast<uint32_t>(GroupOperation::Reduce);
    } else if (mode >= static_cast<uint32_t>(GroupOperation::PartitionedReduceNV)) {
      among = mask(in[3]);
      mode -= static_cast<uint32_t>(GroupOperation::PartitionedReduceNV);
    }
    return each(
        [&](Value* x) {
          return call(how.name, x, how.is_signed,
                      {widened(identity(x->getType(), how.start), how.is_signed), b_.getInt32(mode), b_.getInt1(!among),
                       among ? among : b_.getInt64(-1)});
        },
        r_.numbers(in[2]));
  }

 private:
  Value* widened(Value* x, bool is_signed) {
    return x->getType()->isIntegerTy() && x->getType()->getIntegerBitWidth() < 32
               ? b_.CreateIntCast(x, b_.getInt32Ty(), is_signed)
               : x;
  }

  Value* call(std::string_view name, Value* x, bool is_signed, Scalars rest) {
    rest.insert(rest.begin(), widened(x, is_signed));
    return b_.CreateTruncOrBitCast(mark_loops(r_, r_.library(name, rest)), x->getType());
  }

  Reader& r_;
  llvm::IRBuilder<>& b_;
};

}  // namespace

Value* mark_loops(Reader& r, Value* call) {
  llvm::cast<llvm::Instruction>(call)->setMetadata(enclosing_loops, llvm::MDNode::get(r.module.getContext(), r.loops));
  return call;
}

Scalars ballot_words(Reader& r, Value* lanes) {
  return regroup(r, {lanes, r.builder.getInt64(0)}, r.builder.getInt32Ty());
}

Result read_subgroup(Reader& r, const Instruction& in) {
  llvm::IRBuilder<>& b = r.builder;
  Subgroup s(r);
  auto values = [&](size_t operand) { return r[in[operand]].scalars; };
  auto sized = [&](Value* number) { return b.CreateZExtOrTrunc(number, r.types[in.type].held); };
  auto has_lane = [&](Value* lanes, Value* lane) {
    return b.CreateIsNotNull(b.CreateAnd(lanes, r.library("lanes_between", {lane, b.CreateAdd(lane, b.getInt32(1))})));
  };
  if (auto how = combinations.find(in.op); how != combinations.end()) return s.combine(in, how->second);
  // The first operand is the scope, except in the older instructions of the KHR extensions.
  switch (in.op) {
    case Op::OpGroupNonUniformElect: return b.CreateICmpEQ(s.lane(), s.first_lane());
    case Op::OpGroupNonUniformAll: return s.all(r.scalar(in[1]));
    case Op::OpSubgroupAllKHR: return s.all(r.scalar(in[0]));
    case Op::OpGroupNonUniformAny: return s.any(r.scalar(in[1]));
    case Op::OpSubgroupAnyKHR: return s.any(r.scalar(in[0]));
    case Op::OpGroupNonUniformAllEqual: return s.all_equal(r.numbers(in[1]));
    case Op::OpSubgroupAllEqualKHR: return s.all_equal(r.numbers(in[0]));
    case Op::OpGroupNonUniformBallot: return ballot_words(r, s.ballot(r.scalar(in[1])));
    case Op::OpSubgroupBallotKHR: return ballot_words(r, s.ballot(r.scalar(in[0])));
    case Op::OpGroupNonUniformBroadcastFirst: return s.shuffle(values(1), s.first_lane());
    case Op::OpSubgroupFirstInvocationKHR: return s.shuffle(values(0), s.first_lane());
    case Op::OpGroupNonUniformBroadcast:
    case Op::OpGroupNonUniformShuffle: return s.shuffle(values(1), s.word(in[2]));
    case Op::OpSubgroupReadInvocationKHR: return s.shuffle(values(0), s.word(in[1]));
    case Op::OpGroupNonUniformShuffleXor: return s.shuffle(values(1), b.CreateXor(s.lane(), s.word(in[2])));
    case Op::OpGroupNonUniformShuffleUp: return s.shuffle(values(1), b.CreateSub(s.lane(), s.word(in[2])));
    case Op::OpGroupNonUniformShuffleDown: return s.shuffle(values(1), b.CreateAdd(s.lane(), s.word(in[2])));
    case Op::OpGroupNonUniformRotateKHR: {
      Value* size = in.from(3).empty() ? r.query(Builtin::subgroup_size) : s.word(in[3]);
      if (!in.from(3).empty()) s.need_quads();
      return s.shuffle(values(1), b.CreateOr(s.cluster(size), b.CreateAnd(b.CreateAdd(s.lane(), s.word(in[2])),
                                                                          b.CreateSub(size, b.getInt32(1)))));
    }
    case Op::OpGroupNonUniformQuadBroadcast:
      return s.in_quad(values(1), b.CreateOr(s.cluster(b.getInt32(4)), s.word(in[2])));
    // Across, down and diagonally are directions 0, 1 and 2.
    case Op::OpGroupNonUniformQuadSwap:
      return s.in_quad(values(1), b.CreateXor(s.lane(), b.CreateAdd(s.word(in[2]), b.getInt32(1))));
    case Op::OpGroupNonUniformQuadAnyKHR:
    case Op::OpGroupNonUniformQuadAllKHR: {
      s.need_quads();
      bool all = in.op == Op::OpGroupNonUniformQuadAllKHR;
      Value* lanes = s.ballot(b.CreateXor(r.scalar(in[0]), b.getInt1(all)));
      Value* quad = b.CreateAnd(b.CreateLShr(lanes, b.CreateZExt(s.cluster(b.getInt32(4)), b.getInt64Ty())), 15);
      return all ? b.CreateIsNull(quad) : b.CreateIsNotNull(quad);
    }
    case Op::OpGroupNonUniformPartitionNV: return ballot_words(r, s.matching(r.numbers(in[0])));
    case Op::OpGroupNonUniformInverseBallot: return has_lane(s.mask(in[1]), s.lane());
    case Op::OpGroupNonUniformBallotBitExtract: return has_lane(s.mask(in[1]), s.word(in[2]));
    case Op::OpGroupNonUniformBallotBitCount: return sized(s.count_bits(s.mask(in[2]), GroupOperation{in[1]}));
    case Op::OpGroupNonUniformBallotFindLSB: return sized(r.library("lowest_lane", s.mask(in[1])));
    case Op::OpGroupNonUniformBallotFindMSB: return sized(r.library("highest_lane", s.mask(in[1])));
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
