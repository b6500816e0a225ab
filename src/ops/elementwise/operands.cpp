#include "ops/elementwise/operands.hpp"

#include "ops/common/broadcast.hpp"
#include "ops/common/types.hpp"

namespace treadle::elementwise {
namespace {

using ops::is_float;
using ops::is_signed;

/// Booleans, integers and floats, each of which can stand for those before it.
int kind_of(DType type) { return is_float(type) ? 2 : type != DType::boolean; }

DType promoted(const ops::Call& call, const char* name, DType a, DType b) {
  if (a == b || kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_float(a)) return DType::f32;
  if (is_signed(a) == is_signed(b)) return size_of(a) > size_of(b) ? a : b;
  const size_t bytes = std::max(size_of(a) << !is_signed(a), size_of(b) << !is_signed(b));
  call.require(bytes <= 8, name, "holds {}, and no type holds both that and {}", name_of(b), name_of(a));
  return ops::integer_type(bytes, true);
}

}  // namespace

DType common_type(const ops::Call& call, std::initializer_list<Named> operands) {
  DType type = DType::boolean;
  for (const auto& [name, term] : operands) {
    if (term.number) continue;
    call.input(name, term.tensor, number_types);
    type = promoted(call, name, type, term.tensor.type());
  }
  for (const auto& [name, term] : operands)
    if (term.number && kind_of(term.number->type()) > kind_of(type)) type = term.number->type();
  return type;
}

Dims common_shape(const ops::Call& call, std::initializer_list<Named> operands) {
  Dims shape;
  for (const auto& [name, term] : operands) shape = ops::broadcast_shape(call, name, shape, term.tensor.shape());
  return shape;
}

}  // namespace treadle::elementwise
