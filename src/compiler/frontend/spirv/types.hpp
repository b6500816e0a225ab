// A shader's types, each with its layout in memory.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>

#include "compiler/frontend/spirv/binary.hpp"

namespace llvm {
class LLVMContext;
class Type;
}  // namespace llvm

namespace treadle::compiler::spirv {

/// A type. Its values are flat lists of scalars: those of its members or elements, in order.
struct Type {
  enum class Kind : uint8_t {
    scalar,
    vector,
    matrix,  ///< columns; in a row-major one they are a scalar apart, and their own stride is that of the rows
    array,
    record,
    pointer,  ///< to `element`; its members are those of `PointerPart`
    texels,   ///< a typed buffer: a pointer to `element`, which is null if the type does not give the format
  };
  struct Member {
    const Type* type;
    uint64_t offset;
    std::string name;
  };

  Kind kind = Kind::record;
  std::string name;
  /// Of a scalar, or of the scalars in a vector, matrix or array.
  DType dtype = DType::u8;
  /// Likewise, what holds one in a register: i1 for a bool, and i16 for an f16.
  llvm::Type* held = nullptr;
  const Type* element = nullptr;
  /// 0 for an array of any length.
  uint32_t count = 0;
  uint64_t stride = 0;
  /// Whether it is the array that ends a buffer, which may hold fewer than `count`.
  bool open = false;
  /// Whether it is, or holds, an array of any length.
  bool unsized = false;
  std::vector<Member> members;
  /// Of a record: the id that its decorations are on.
  Id id = 0;
  /// Of a buffer's record or of texels: whether the shader may write, and whether other groups must see that at once.
  bool writable = false, coherent = false;
  /// Up to the end of its last scalar.
  uint64_t size = 0;
  /// The size of its largest scalar, and the alignment at which its vectors load whole.
  uint32_t grain = 1, alignment = 1;
  uint64_t scalars = 0;
  /// How deep its parts nest, and how many there are if an array counts its element once.
  uint32_t depth = 0, parts = 1;
  /// Why no value or variable can have the type.
  std::optional<Missing> missing;

  bool is_sequence() const { return kind == Kind::vector || kind == Kind::matrix || kind == Kind::array; }
  bool is_row_major() const { return kind == Kind::matrix && element->stride > stride; }
  bool is_pointer() const { return kind == Kind::pointer || kind == Kind::texels; }
};

/// The scalars of a pointer: where it points, whether every index that led there was in range, and how many elements
/// the open array of its buffer has.
enum PointerPart : uint8_t { address, inside, room, pointer_parts };

/// Whether `type` is, or is made of, signed integers.
bool is_signed(const Type& type);

/// Calls `visit` with each scalar of `type` and its offset. Throws if they are too many to hold in registers.
void for_each_scalar(const Type& type, llvm::function_ref<void(const Type& scalar, uint64_t offset)> visit);

/// The types of a module.
class Types {
 public:
  Types(const Binary& binary, llvm::LLVMContext& context) : binary_(binary), context_(context) {}

  /// Adds the type that `in` declares, if it is one. `length` gives the value of a constant.
  bool declare(const Instruction& in, llvm::function_ref<uint64_t(Id)> length);
  /// Throws `Invalid` if `id` is no type.
  const Type& operator[](Id id) const;
  /// What `variable` holds, or null if its type is no pointer.
  const Type* held_by(const Instruction& variable) const;
  /// Gives `variable`, an array of buffers without a length, that of `count`.
  void set_length(const Instruction& variable, uint32_t count);
  /// An array of any length, of a typed or byte-address buffer's elements.
  const Type& buffer_of(Format format);
  /// `type` with each number straight after the last, as far as its own alignment allows.
  const Type& packed(const Type& type);

 private:
  const Type& keep(Type type);
  Type scalar(DType dtype) const;
  Type number(const Instruction& in) const;
  Type pointer(Type::Kind kind, const Type* element);
  Type image(const Instruction& in);
  Type record(const Instruction& in);
  const Type& with_matrix_layout(const Type& type, uint64_t stride, bool row_major);

  const Binary& binary_;
  llvm::LLVMContext& context_;
  std::deque<Type> kept_;
  std::map<Id, const Type*> by_id_, by_variable_;
};

/// `count` of `element`, a `stride` apart or else as close as their alignment allows.
Type sequence(Type::Kind kind, const Type& element, uint64_t count, std::optional<uint64_t> stride = {});

}  // namespace treadle::compiler::spirv
