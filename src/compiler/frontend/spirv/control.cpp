// Functions, blocks and branches.
#include "compiler/frontend/spirv/reader.hpp"
#include "compiler/limits.hpp"
#include "compiler/passes/loop_marks.hpp"

namespace treadle::compiler::spirv {

namespace {

// A value that several blocks give: a phi, or a function's result. SROA makes phis of these again.
class Junction {
 public:
  void write(Reader& r, const Operand& value) {
    if (!written_) {
      for (Value* scalar : value.scalars) cells_.push_back(r.allocate(scalar->getType()));
      pointee_ = value.pointee;
      pointee_.alignment = {};
      written_ = true;
    }
    if (value.scalars.size() != cells_.size() || !have_one_layout(pointee_, value.pointee))
      throw Invalid("the shader chooses between values or buffers that are laid out differently");
    for (auto [scalar, cell] : llvm::zip(value.scalars, cells_)) r.builder.CreateStore(scalar, cell);
  }

  Operand read(Reader& r, const Type& type) const {
    if (!written_) return zeros(type);
    Operand value({}, pointee_);
    for (llvm::AllocaInst* cell : cells_) value.scalars.push_back(r.builder.CreateLoad(cell->getAllocatedType(), cell));
    return value;
  }

 private:
  std::vector<llvm::AllocaInst*> cells_;
  Pointee pointee_;
  bool written_ = false;
};

}  // namespace

/// One call of a function.
class Call {
 public:
  Call(Reader& r, const Function& function) : r_(r), function_(function), exit_(new_block()) {}

  // A block is read after one that leads to it, and so after all that dominate it.
  Operand read() {
    std::vector<llvm::Metadata*> outer = r_.loops;
    r_.builder.CreateBr(reach(0));
    while (!pending_.empty()) {
      current_ = pending_.extract(pending_.begin()).value();
      r_.builder.SetInsertPoint(blocks_.at(current_).start);
      loops_ = blocks_.at(current_).loops;
      r_.loops = outer;
      for (const Loop& loop : loops_) r_.loops.push_back(loop.mark);
      for (const Instruction& in : function_.blocks[current_])
        if (!read_control(in)) r_.translate(in);
    }
    r_.loops = outer;
    r_.builder.SetInsertPoint(exit_);
    return result_.read(r_, r_.types[function_.result_type]);
  }

 private:
  struct Loop {
    Id merge;
    llvm::MDNode* mark;
  };
  struct Block {
    llvm::BasicBlock* start;
    std::vector<Loop> loops;
  };

  llvm::BasicBlock* new_block() {
    return llvm::BasicBlock::Create(r_.module.getContext(), "", r_.builder.GetInsertBlock()->getParent());
  }

  size_t index_of(Id label) const {
    auto found = function_.labels.find(label);
    if (found == function_.labels.end()) throw Invalid("a branch leads out of its function");
    return found->second;
  }

  llvm::BasicBlock* reach(size_t index) {
    if (!blocks_.contains(index)) {
      auto left = llvm::find_if(loops_, [&](const Loop& loop) { return index_of(loop.merge) == index; });
      blocks_[index] = {new_block(), {loops_.begin(), left}};
      pending_.insert(index);
    }
    return blocks_.at(index).start;
  }

  // Gives the phis of the block at `label` their values, ahead of a branch that may go there.
  llvm::BasicBlock* target(Id label) {
    for (const Instruction& phi : function_.blocks[index_of(label)])
      for (size_t i = 0; phi.op == Op::OpPhi && i < phi.words.size(); i += 2)
        if (index_of(phi[i + 1]) == current_) phis_[phi.result].write(r_, r_[phi[i]]);
    return reach(index_of(label));
  }

  void enter_loop(Id merge) {
    llvm::MDNode* mark = llvm::MDNode::getDistinct(r_.module.getContext(), {});
    // The header gets a block to itself, whose one instruction no guard can split from it.
    llvm::BasicBlock* header = blocks_.at(current_).start;
    llvm::BasicBlock* rest = new_block();
    rest->splice(rest->begin(), header);
    rest->replaceSuccessorsPhiUsesWith(header, rest);
    if (r_.builder.GetInsertBlock() == header) r_.builder.SetInsertPoint(rest);
    llvm::IRBuilder<>(header).CreateBr(rest)->setMetadata(loop_mark, mark);
    loops_.push_back({merge, mark});
  }

  void read_switch(const Instruction& in) {
    Value* selector = r_.scalar(in[0]);
    if (!selector->getType()->isIntegerTy()) throw Invalid("a switch does not test an integer");
    unsigned bits = selector->getType()->getIntegerBitWidth();
    std::vector<std::pair<llvm::ConstantInt*, llvm::BasicBlock*>> cases;
    for (size_t i = 2; i < in.words.size(); ++i) {
      uint64_t value = in[i++];
      if (bits > 32) value |= uint64_t{in[i++]} << 32;
      cases.emplace_back(r_.builder.getInt(llvm::APInt(64, value).trunc(bits)), target(in[i]));
    }
    llvm::SwitchInst* choice = r_.builder.CreateSwitch(selector, target(in[1]));
    for (auto [value, block] : cases) choice->addCase(value, block);
  }

  bool read_control(const Instruction& in) {
    r_.move_to(in.position);
    switch (in.op) {
      case Op::OpSelectionMerge: break;
      case Op::OpLoopMerge: enter_loop(in[0]); break;
      case Op::OpPhi: r_.define(in.result, r_.types[in.type], phis_[in.result].read(r_, r_.types[in.type])); break;
      case Op::OpBranch: r_.builder.CreateBr(target(in[0])); break;
      case Op::OpBranchConditional: r_.builder.CreateCondBr(r_.scalar(in[0]), target(in[1]), target(in[2])); break;
      case Op::OpSwitch: read_switch(in); break;
      case Op::OpReturnValue: result_.write(r_, r_[in[0]]); [[fallthrough]];
      case Op::OpUnreachable:
      case Op::OpReturn: r_.builder.CreateBr(exit_); break;
      case Op::OpFunctionCall: {
        std::vector<Operand> arguments;
        for (Id argument : in.from(1)) arguments.push_back(r_[argument]);
        r_.define(in.result, r_.types[in.type], r_.inline_call(in[0], arguments));
        break;
      }
      default: return false;
    }
    return true;
  }

  Reader& r_;
  const Function& function_;
  llvm::BasicBlock* exit_;
  std::map<size_t, Block> blocks_;
  std::set<size_t> pending_;
  size_t current_ = 0;
  // Those of this function that the current block is in, outermost first.
  std::vector<Loop> loops_;
  std::map<Id, Junction> phis_;
  Junction result_;
};

Operand Reader::inline_call(Id id, const std::vector<Operand>& arguments) {
  auto function = binary.functions.find(id);
  if (function == binary.functions.end() || function->second.blocks.empty() ||
      function->second.parameters.size() != arguments.size())
    throw Invalid("the function '" + binary.name(id) + "' has no definition that suits its call");
  if (llvm::is_contained(llvm::make_first_range(frames_), id))
    throw Invalid("a shader cannot use recursion: '" + binary.name(id) + "' calls itself");
  if (frames_.size() == max_call_depth)
    throw Invalid("calls nest more than " + std::to_string(max_call_depth) + " deep");
  Values& values = frames_.emplace_back(id, Values{}).second;
  for (auto [parameter, argument] : llvm::zip(function->second.parameters, arguments)) values[parameter] = argument;
  Operand result = Call(*this, function->second).read();
  frames_.pop_back();
  return result;
}

}  // namespace treadle::compiler::spirv
