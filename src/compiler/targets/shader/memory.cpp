#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/KnownBits.h>

#include <bit>

#include "compiler/targets/shader/indices.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::Instruction;
using llvm::Value;

// The widest access that any GPU has.
constexpr unsigned vector_bytes = 16;

unsigned bytes_of(const llvm::Type* type) { return type->getPrimitiveSizeInBits() / 8; }

// A pointer operand: that of an access, or else one of a native statement's.
struct Reference {
  llvm::Use* pointer;
  std::optional<Access> access;
  Instruction& user() const { return *cast<Instruction>(pointer->getUser()); }
};

// How a root's bytes are divided: into words, which are the least that a store can change, and elements.
struct Shape {
  unsigned word = 4, element = 4;
};

// Vectorised accesses may be at an offset from an offset.
Location locate_chain(llvm::IRBuilderBase& builder, Value* pointer) {
  auto* step = dyn_cast<llvm::GEPOperator>(pointer);
  if (!step || space_of(*step->getPointerOperand())) return locate(pointer);
  Location location = locate_chain(builder, step->getPointerOperand());
  location.offset = builder.CreateAdd(location.offset, step->getOperand(1));
  return location;
}

class MemoryLowering {
 public:
  MemoryLowering(llvm::Function& function, Buffers buffers)
      : function_(function), buffers_(buffers), b_(function.getContext()), indices_(function) {}

  std::vector<Array> run(const KernelInfo& info) {
    if (buffers_ != Buffers::bytes) load_starts(info);
    std::vector<Reference> references;
    llvm::MapVector<Value*, std::vector<Reference>> by_root;
    for (Instruction& instruction : llvm::instructions(function_))
      for (llvm::Use& operand : instruction.operands())
        if (operand->getType()->isPointerTy() && !isa<llvm::GetElementPtrInst>(instruction) &&
            !isa<llvm::Function>(operand)) {
          references.push_back({&operand, access_of(instruction)});
          by_root[llvm::getUnderlyingObject(operand)].push_back(references.back());
        }
    std::vector<Array> arrays;
    for (auto& [root, uses] : by_root) {
      const Space space = locate(root).space;
      if (space == Space::device) continue;
      shapes_[root] = choose_shape(space, uses);
      arrays.push_back(make_array(root, space, space == Space::block ? info.block_bytes : root_bytes(*root)));
    }
    // The old accesses stay until the end, because `indices_` remembers values.
    for (const Reference& reference : references) lower(reference);
    for (auto [old, replacement] : replaced_)
      if (replacement) old->replaceAllUsesWith(replacement);
    for (auto [old, replacement] : replaced_) old->eraseFromParent();
    return arrays;
  }

 private:
  void load_starts(const KernelInfo& info) {
    b_.SetInsertPoint(function_.getEntryBlock().getFirstInsertionPt());
    for (llvm::Argument& root : llvm::drop_begin(function_.args())) {
      if (root.use_empty()) continue;
      Value* start = load_argument(b_, b_.getIntNTy(buffers_ == Buffers::words ? 32 : 64), address_offset(root));
      if (buffers_ == Buffers::words) {
        // With its alignment in plain sight, it is divided by the size of a word once and not at each access.
        const unsigned number = root.getArgNo();
        const uint32_t alignment =
            number < first_buffer_parameter ? 4 : info.buffers[number - first_buffer_parameter].element_alignment;
        start = b_.CreateZExt(b_.CreateAnd(start, -alignment), b_.getInt64Ty());
      }
      starts_[&root] = start;
    }
  }

  // The offset's remainder by 16, if it is known.
  std::optional<unsigned> known_remainder(Value* offset, llvm::Align alignment) const {
    llvm::KnownBits known = llvm::computeKnownBits(offset, function_.getDataLayout()).trunc(4);
    known.Zero.setLowBits(std::min(llvm::Log2(alignment), 4U));
    return known.isConstant() ? std::optional<unsigned>(known.One.getZExtValue()) : std::nullopt;
  }

  Shape choose_shape(Space space, const std::vector<Reference>& uses) {
    // A uniform buffer's arrays have a stride of 16 bytes. Native statements rely on the same.
    if (space == Space::block || llvm::any_of(uses, [](const Reference& use) { return !use.access; }))
      return {4, vector_bytes};
    unsigned word = 4;
    bool has_vectors = false, loads_know_component = true;
    for (const Reference& use : uses) {
      const Access& access = *use.access;  // NOLINT(bugprone-unchecked-optional-access): checked for all above
      const unsigned bytes = bytes_of(access.type);
      if (use.user().isAtomic()) return {bytes, bytes};
      const unsigned unit = std::min<unsigned>(bytes & -bytes, access.alignment.value());
      if (access.writes) word = std::min(word, unit);
      if (word < 4 && buffers_ == Buffers::words) return {4, 4};
      has_vectors |= unit == vector_bytes;
      if (access.reads) loads_know_component &= known_remainder(where(use).offset, access.alignment).has_value();
    }
    // To load a component chosen at run time, a shader loads the whole vector.
    const bool vectors = space == Space::shared && word == 4 && has_vectors && loads_know_component;
    return {word, vectors ? vector_bytes : word};
  }

  Array make_array(Value* root, Space space, uint64_t bytes) {
    const Shape shape = shapes_[root];
    Array array{root, space, words(shape.word, shape.element), llvm::divideCeil(bytes, shape.element)};
    if (root->getName() != dynamic_shared_name) array.count = std::max<uint64_t>(array.count, 1);
    for (uint64_t i = 0; space == Space::constant && i < array.count; ++i)
      array.values.push_back(llvm::ConstantFoldLoadFromConst(cast<llvm::GlobalVariable>(root)->getInitializer(),
                                                             array.element, llvm::APInt(64, i * shape.element),
                                                             function_.getDataLayout()));
    return array;
  }

  llvm::Type* words(unsigned word, unsigned bytes) {
    if (bytes <= word) return b_.getIntNTy(bytes * 8);
    return llvm::FixedVectorType::get(b_.getIntNTy(word * 8), bytes / word);
  }

  Location where(const Reference& reference) {
    b_.SetInsertPoint(&reference.user());
    Location at = locate_chain(b_, reference.pointer->get());
    if (Value* start = starts_.lookup(at.root)) at.offset = b_.CreateAdd(start, at.offset);
    return at;
  }

  Value* plus(Value* value, uint64_t constant) {
    return constant ? b_.CreateAdd(value, llvm::ConstantInt::get(value->getType(), constant)) : value;
  }

  // The unit of `reach` bytes in a buffer that holds the byte `skip` after a location.
  Value* position(const Location& at, llvm::Align alignment, unsigned skip, unsigned reach) {
    if (buffers_ != Buffers::words) return plus(at.offset, skip);
    const unsigned shift = std::countr_zero(reach);
    if (llvm::computeKnownBits(at.offset, function_.getDataLayout()).countMinTrailingZeros() >= shift)
      return plus(indices_.shifted(at.offset, shift), skip / reach);
    // The whole sum fits 32 bits, which spares the upper halves of its terms.
    Value* byte = indices_.shifted(at.offset, 0);
    if (alignment.value() >= reach) return plus(b_.CreateLShr(byte, shift), skip / reach);
    return b_.CreateLShr(plus(byte, skip), shift);
  }

  // The word, or the whole element, of `reach` bytes that lies `skip` bytes after a location.
  Value* place(const Location& at, llvm::Align alignment, unsigned skip, unsigned reach) {
    if (at.space == Space::device)
      return b_.Insert(llvm::GetElementPtrInst::Create(b_.getInt8Ty(), at.root, position(at, alignment, skip, reach)));
    const Shape shape = shapes_[at.root];
    const auto count = [&](unsigned unit) {
      const unsigned shift = std::countr_zero(unit);
      if (skip % unit == 0 || alignment.value() >= unit) return plus(indices_.shifted(at.offset, shift), skip / unit);
      return indices_.shifted(plus(at.offset, skip), shift);
    };
    llvm::SmallVector<Value*> path{b_.getInt32(0), count(shape.element)};
    if (reach < shape.element) {
      const auto remainder = known_remainder(at.offset, alignment);
      path.push_back(remainder ? b_.getInt32((*remainder + skip) / 4 % 4) : b_.CreateAnd(count(4), 3));
    }
    llvm::Type* array = llvm::ArrayType::get(words(shape.word, shape.element), 0);
    return b_.Insert(llvm::GetElementPtrInst::Create(array, at.root, path));
  }

  // `bytes` bytes from `offset` on, of integers that lie one after another.
  Value* gather(llvm::ArrayRef<Value*> parts, unsigned offset, unsigned bytes) {
    Value* result = nullptr;
    unsigned start = 0;
    for (Value* part : parts) {
      const unsigned end = start + bytes_of(part->getType());
      if (start < offset + bytes && end > offset) {
        if (start < offset) part = b_.CreateLShr(part, (offset - start) * 8);
        part = b_.CreateZExtOrTrunc(part, b_.getIntNTy(bytes * 8));
        if (start > offset) part = b_.CreateShl(part, (start - offset) * 8);
        result = result ? b_.CreateOr(result, part) : part;
      }
      start = end;
    }
    return result;
  }

  // One machine access of those that make up a load or a store.
  struct Piece {
    Value* pointer;
    llvm::Type* type;
    llvm::Align alignment;
    unsigned skip, bytes;
    // Where the piece lies in its word, in bits, if it is only a part of one.
    Value* shift = nullptr;
  };

  std::vector<Piece> split(const Location& at, const Access& access) {
    const bool device = at.space == Space::device;
    const Shape shape = device ? Shape{4, vector_bytes} : shapes_[at.root];
    std::vector<Piece> pieces;
    for (unsigned skip = 0, total = bytes_of(access.type); skip < total; skip += pieces.back().bytes) {
      unsigned bytes =
          std::min<unsigned>({std::bit_floor(total - skip), shape.element,
                              static_cast<unsigned>(llvm::commonAlignment(access.alignment, skip).value())});
      if (!device && bytes < shape.element) bytes = std::min(bytes, shape.word);
      const unsigned reach = device && buffers_ != Buffers::words ? bytes : std::max(bytes, shape.word);
      pieces.push_back(
          {place(at, access.alignment, skip, reach), words(shape.word, reach), llvm::Align(reach), skip, bytes});
      if (reach == bytes) continue;
      Value* byte = b_.CreateAnd(plus(indices_.shifted(at.offset, 0), skip), reach - 1);
      pieces.back().shift = b_.CreateZExtOrTrunc(b_.CreateShl(byte, 3), pieces.back().type);
    }
    return pieces;
  }

  void lower_load(llvm::LoadInst& load, const std::vector<Piece>& pieces) {
    llvm::SmallVector<Value*> parts;
    for (const Piece& piece : pieces) {
      Value* value = b_.CreateAlignedLoad(piece.type, piece.pointer, piece.alignment);
      if (piece.shift) value = b_.CreateTrunc(b_.CreateLShr(value, piece.shift), b_.getIntNTy(piece.bytes * 8));
      if (!piece.type->isVectorTy()) parts.push_back(value);
      for (unsigned i = 0; piece.type->isVectorTy() && i < piece.bytes / 4; ++i)
        parts.push_back(b_.CreateExtractElement(value, b_.getInt32(i)));
    }
    llvm::Type* scalar = load.getType()->getScalarType();
    const auto element = [&](uint64_t i) {
      return b_.CreateBitCast(gather(parts, i * bytes_of(scalar), bytes_of(scalar)), scalar);
    };
    if (!load.getType()->isVectorTy()) {
      replaced_.emplace_back(&load, element(0));
      return;
    }
    for (llvm::User* user : load.users())
      replaced_.emplace_back(cast<Instruction>(user),
                             element(cast<llvm::ConstantInt>(user->getOperand(1))->getZExtValue()));
    replaced_.emplace_back(&load, nullptr);
  }

  void lower_store(llvm::StoreInst& store, const std::vector<Piece>& pieces, Space space) {
    Value* stored = store.getValueOperand();
    const unsigned scalar_bytes = bytes_of(stored->getType()->getScalarType());
    llvm::SmallVector<Value*> parts;
    for (unsigned i = 0; i < bytes_of(stored->getType()) / scalar_bytes; ++i)
      parts.push_back(b_.CreateBitCast(stored->getType()->isVectorTy() ? llvm::findScalarElement(stored, i) : stored,
                                       b_.getIntNTy(scalar_bytes * 8)));
    for (const Piece& piece : pieces) {
      Value* value =
          piece.type->isVectorTy() ? llvm::PoisonValue::get(piece.type) : gather(parts, piece.skip, piece.bytes);
      for (unsigned i = 0; piece.type->isVectorTy() && i < piece.bytes / 4; ++i)
        value = b_.CreateInsertElement(value, gather(parts, piece.skip + 4 * i, 4), b_.getInt32(i));
      if (piece.shift)
        store_part_of_word(piece, value, space);
      else
        b_.CreateAlignedStore(value, piece.pointer, piece.alignment);
    }
    replaced_.emplace_back(&store, nullptr);
  }

  void store_part_of_word(const Piece& piece, Value* value, Space space) {
    Value* ones = llvm::ConstantInt::get(piece.type, llvm::maxUIntN(piece.bytes * 8));
    Value* others = b_.CreateNot(b_.CreateShl(ones, piece.shift));
    Value* bits = b_.CreateShl(b_.CreateZExt(value, piece.type), piece.shift);
    if (space == Space::local) {
      b_.CreateStore(b_.CreateOr(b_.CreateAnd(b_.CreateLoad(piece.type, piece.pointer), others), bits), piece.pointer);
      return;
    }
    // Other threads may be storing to the rest of the word.
    b_.CreateAtomicRMW(llvm::AtomicRMWInst::And, piece.pointer, others, piece.alignment,
                       llvm::AtomicOrdering::Monotonic);
    b_.CreateAtomicRMW(llvm::AtomicRMWInst::Or, piece.pointer, bits, piece.alignment, llvm::AtomicOrdering::Monotonic);
  }

  void lower(const Reference& reference) {
    const Location at = where(reference);
    Instruction& user = reference.user();
    if (!reference.access) return reference.pointer->set(place(at, llvm::Align(vector_bytes), 0, vector_bytes));
    const Access& access = *reference.access;
    if (user.isAtomic() || (at.space == Space::device && buffers_ != Buffers::words && !access.type->isVectorTy()))
      return reference.pointer->set(place(at, access.alignment, 0, bytes_of(access.type)));
    if (auto* load = dyn_cast<llvm::LoadInst>(&user)) return lower_load(*load, split(at, access));
    lower_store(cast<llvm::StoreInst>(user), split(at, access), at.space);
  }

  llvm::Function& function_;
  const Buffers buffers_;
  llvm::IRBuilder<> b_;
  Indices indices_;
  // The position at which each buffer begins, in bytes.
  llvm::DenseMap<Value*, Value*> starts_;
  llvm::DenseMap<Value*, Shape> shapes_;
  std::vector<std::pair<Instruction*, Value*>> replaced_;
};

}  // namespace

std::vector<Array> lower_memory(const Unit& unit, Buffers buffers) {
  return MemoryLowering(unit.function, buffers).run(unit.info);
}

Value& root_of(Instruction& access) {
  return *llvm::getUnderlyingObject(access.getOperand(isa<llvm::StoreInst>(access)));
}

}  // namespace treadle::compiler::shader
