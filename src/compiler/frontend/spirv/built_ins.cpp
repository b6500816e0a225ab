// The input variables of a compute shader.
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

Scalars built_in(Reader& r, spv::BuiltIn which) {
  llvm::IRBuilder<>& b = r.builder;
  auto [width, height, depth] = r.info.group_size;
  auto along_axes = [&](Builtin builtin) {
    return Scalars{r.query(builtin, b.getInt32(0)), r.query(builtin, b.getInt32(1)), r.query(builtin, b.getInt32(2))};
  };
  // The lanes from `first` up to but not including `end`, in four words.
  auto lanes = [&](Value* first, Value* end) { return ballot_words(r, r.library("lanes_between", {first, end})); };
  auto lane = [&](uint32_t beyond = 0) { return b.CreateAdd(r.query(Builtin::subgroup_lane), b.getInt32(beyond)); };
  auto size = [&] { return r.query(Builtin::subgroup_size); };
  using enum spv::BuiltIn;
  switch (which) {
    case GlobalInvocationId: return along_axes(Builtin::thread_id);
    case LocalInvocationId: return along_axes(Builtin::local_id);
    case WorkgroupId: return along_axes(Builtin::group_id);
    case WorkgroupSize: return along_axes(Builtin::group_size);
    case NumWorkgroups: return along_axes(Builtin::group_count);
    case LocalInvocationIndex: {
      Scalars id = along_axes(Builtin::local_id);
      Value* row = b.CreateAdd(b.CreateMul(id[2], b.getInt32(height)), id[1]);
      return {b.CreateAdd(b.CreateMul(row, b.getInt32(width)), id[0])};
    }
    case SubgroupSize: return {size()};
    case SubgroupLocalInvocationId: return {lane()};
    case SubgroupId: return {r.query(Builtin::subgroup_id)};
    case NumSubgroups: return {b.CreateUDiv(b.CreateAdd(size(), b.getInt32(width * height * depth - 1)), size())};
    case SubgroupEqMask: return lanes(lane(), lane(1));
    case SubgroupGeMask: return lanes(lane(), size());
    case SubgroupGtMask: return lanes(lane(1), size());
    case SubgroupLeMask: return lanes(b.getInt32(0), lane(1));
    case SubgroupLtMask: return lanes(b.getInt32(0), lane());
    case DeviceIndex: return {b.getInt32(0)};
    default: throw Missing{"a further built-in variable", "BuiltIn " + std::to_string(static_cast<uint32_t>(which))};
  }
}

}  // namespace treadle::compiler::spirv
