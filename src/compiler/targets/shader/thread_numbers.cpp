#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {

void number_threads_by_lane(llvm::Function& function, const std::array<uint32_t, 3>& group_size) {
  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const auto query = [&](Builtin builtin) { return call_builtin(builder, builtin, builder.getInt32Ty()); };
  llvm::Value* subgroup = query(Builtin::subgroup_id);
  llvm::Value* first = builder.CreateMul(subgroup, query(Builtin::subgroup_size));
  llvm::Value* rest = builder.CreateAdd(first, query(Builtin::subgroup_lane));

  std::array<llvm::Value*, 3> position{};
  uint32_t remaining = group_size[0] * group_size[1] * group_size[2];
  for (size_t axis = 0; axis < 3; ++axis) {
    llvm::Value* size = builder.getInt32(group_size[axis]);
    remaining /= group_size[axis];
    position[axis] = remaining == 1 ? rest : builder.CreateURem(rest, size);
    rest = remaining == 1 ? builder.getInt32(0) : builder.CreateUDiv(rest, size);
  }
  for (llvm::CallInst* call : calls_of(function, Builtin::local_id))
    replace(*call, position[constant_argument(*call, 0)]);
}

std::array<uint32_t, 3> declared_group_size(const Unit& unit) {
  const std::array<uint32_t, 3>& size = unit.info.group_size;
  return unit.image.uses_subgroups ? std::array<uint32_t, 3>{size[0] * size[1] * size[2], 1, 1} : size;
}

}  // namespace treadle::compiler::shader
