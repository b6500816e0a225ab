// Shape analysis: how each value differs between the threads of a gang.
#pragma once

#include "compiler/targets/cpu/gang.hpp"

namespace treadle::compiler::cpu {

class Schedule;

/// How a value differs between threads. Unless it is `varying`, lane `i` of a part holds that part's first value plus
/// `i * stride`, wrapping. That is either proven, or a guess that the generated code tests before relying on it.
struct Shape {
  bool varying = false;
  int64_t stride = 0;
  /// How many low bits are proven to follow the stride; 64 if all of them are.
  unsigned proven_bits = 64;
  /// How many low bits of the first lane's value are zero.
  unsigned zeros = 0;
  /// The bits of a part's index that the value depends on, and `by_gang`.
  unsigned parts = 0;

  /// Among `parts`, marks a value that may differ between the gangs of a workgroup.
  static constexpr unsigned by_gang = 0x80;

  bool proven() const { return !varying && proven_bits == 64; }
  /// Whether the lanes of a part are proven equal.
  bool scalar() const { return proven() && stride == 0; }
  /// Whether all threads are proven to agree.
  bool uniform() const { return scalar() && parts == 0; }
  /// Whether the lanes' addresses should rise, and lie several to a cache line.
  bool dense() const { return !varying && stride > 0 && stride <= 16; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// Whether `instruction` is an atomic or volatile access, which no vector instruction can stand for.
bool is_indivisible(const llvm::Instruction& instruction);

/// The shape of every value in a function.
class Shapes {
 public:
  /// Among which threads a uniform value is the same.
  enum class Scope : uint8_t { gang, workgroup };

  /// Analyses `function`, and routes `schedule` accordingly. A linearised function needs no schedule.
  Shapes(llvm::Function& function, const Gang& gang, Schedule* schedule = nullptr, Scope scope = Scope::gang);

  Shape operator()(const llvm::Value* value) const;
  /// Whether a value of this shape is proven to differ between lanes only in low bits that the first lane has clear.
  bool aligned(const Shape& shape) const;
  /// The last lane's value less the first's.
  int64_t span(const Shape& shape) const { return shape.stride * (gang_.lanes - 1); }

 private:
  Shape of_instruction(const llvm::Instruction& instruction) const;
  Shape of_phi(const llvm::PHINode& phi) const;
  std::optional<Shape> of_call(const llvm::Instruction& call) const;
  std::optional<Shape> of_strided(const llvm::Instruction& instruction) const;
  std::optional<Shape> of_monotonic(const llvm::Instruction& instruction, const Shape& strided) const;
  unsigned zeros_of(const llvm::Instruction& instruction) const;

  Gang gang_;
  const Schedule* schedule_;
  unsigned by_gang_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
};

}  // namespace treadle::compiler::cpu
