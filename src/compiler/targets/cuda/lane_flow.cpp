#include "compiler/targets/cuda/lane_flow.hpp"

#include <llvm/ADT/DepthFirstIterator.h>

namespace treadle::compiler::cuda {

using namespace llvm;

const Loop* LaneFlow::loop_from(const BasicBlock& block) const {
  return loops_.isLoopHeader(&block) ? loops_.getLoopFor(&block) : nullptr;
}

BasicBlock& LaneFlow::source(BasicBlock& block) const {
  for (const DomTreeNode* node = dominators_[&block]->getIDom();; node = node->getIDom())
    if (const Loop* loop = loops_.getLoopFor(node->getBlock()); !loop || loop->contains(&block))
      return *node->getBlock();
}

bool LaneFlow::is_arm(BasicBlock& block) const {
  BasicBlock& before = source(block);
  return block.getSinglePredecessor() == &before && succ_size(&before) == 2;
}

bool LaneFlow::is_dead_end(BasicBlock& block) const {
  return is_arm(block) && all_of(depth_first(&block), [&](BasicBlock* later) {
           return !convergence_.leading.contains(later) ||
                  (dominators_.dominates(&block, later) && !has_barrier(later));
         });
}

LaneFlow::Misses LaneFlow::misses(BasicBlock& block) const {
  BasicBlock* start = &source(block);
  df_iterator_default_set<BasicBlock*> on_the_way;
  on_the_way.insert(start);
  std::vector<BasicBlock*> before{start};
  for (BasicBlock* earlier : inverse_depth_first_ext(&block, on_the_way))
    if (earlier != &block) before.push_back(earlier);
  Misses found;
  for (BasicBlock* from : before)
    for (Use& edge : from->getTerminator()->operands()) {
      auto* next = dyn_cast<BasicBlock>(edge);
      if (!next || on_the_way.contains(next) || !convergence_.leading.contains(next)) continue;
      if (is_dead_end(*next))
        found.dead_end = true;
      else
        found.detours.push_back(&edge);
    }
  return found;
}

}  // namespace treadle::compiler::cuda
