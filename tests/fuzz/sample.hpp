// A kernel with one parameter of each kind.
#pragma once

#include "bundle/bundle.hpp"
#include "compiler/frontend/foreign.hpp"
#include "compiler/frontend/interface.hpp"

namespace treadle::fuzz {

/// Its parameters are `a`, `b` and so on.
inline KernelInfo sample_interface() {
  using namespace compiler;
  TypeInfo tag = scalar_type(DType::i8), weights = array_type(scalar_type(DType::bf16), 2);
  tag.name = "tag", weights.name = "weights", weights.offset = 2;
  const TypeInfo item{.kind = TypeInfo::Kind::record, .size = 6, .alignment = 2, .members = {tag, weights}};
  TypeInfo matrix = span_type(scalar_type(DType::f16), true);
  matrix.kind = TypeInfo::Kind::mdspan, matrix.count = 2, matrix.size *= 3;
  KernelInfo info{.name = "sample"};
  for (const TypeInfo& type :
       {span_type(scalar_type(DType::f64), true), span_type(item, true), matrix, untyped_buffer(), untyped_value(12),
        scalar_type(DType::u64), scalar_type(DType::boolean), span_type(array_type(scalar_type(DType::f32), 2), true)})
    add_parameter(info, std::string(1, 'a' + info.parameters.size()), type);
  return info;
}

}  // namespace treadle::fuzz
