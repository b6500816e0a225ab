// Every value becomes a variable that is assigned where the value is computed. Drivers turn them back into registers.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/targets/shader/dialect.hpp"
#include "compiler/targets/shader/structure.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
using llvm::Value;
using Kind = Statement::Kind;

const char* symbol(const Instruction& instruction) {
  const bool logical = instruction.getType()->isIntegerTy(1);
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::FAdd: return "+";
    case Instruction::Sub:
    case Instruction::FSub: return "-";
    case Instruction::Mul:
    case Instruction::FMul: return "*";
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::FDiv: return "/";
    case Instruction::URem: return "%";
    case Instruction::Shl: return "<<";
    case Instruction::LShr:
    case Instruction::AShr: return ">>";
    case Instruction::And: return logical ? "&&" : "&";
    case Instruction::Xor: return logical ? "!=" : "^";
    // As a sum, a constant term can become part of an address.
    case Instruction::Or:
      return logical ? "||" : cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() ? "+" : "|";
    default: break;
  }
  const auto* comparison = dyn_cast<CmpInst>(&instruction);
  if (!comparison) fail(instruction, fmt::format("shaders have no `{}` instruction", instruction.getOpcodeName()));
  const llvm::StringRef name = CmpInst::getPredicateName(comparison->getPredicate()).take_back(2);
  return name == "eq"   ? "=="
         : name == "ne" ? "!="
         : name == "lt" ? "<"
         : name == "le" ? "<="
         : name == "gt" ? ">"
                        : ">=";
}

// Whether only statements of `block` use the value. Pointers are written out wherever they are used.
bool stays_in(const Value& value, const llvm::BasicBlock* block) {
  return llvm::all_of(value.uses(), [&](const llvm::Use& use) {
    const auto* user = cast<Instruction>(use.getUser());
    if (const auto* phi = dyn_cast<llvm::PHINode>(user)) return phi->getIncomingBlock(use) == block;
    return user->getType()->isPointerTy() ? stays_in(*user, block) : user->getParent() == block;
  });
}

// The pointer, if it is a position in a buffer.
const llvm::GetElementPtrInst* in_buffer(const Value& pointer) {
  const auto* element = dyn_cast<llvm::GetElementPtrInst>(&pointer);
  return element && space_of(*element->getPointerOperand()) == Space::device ? element : nullptr;
}

// Whether the source forbids unrolling a loop. Its first code is its header, and LLVM marks the branch back to that.
bool is_rolled(const Statement& loop) {
  const Statement* first = &loop;
  while (first->kind != Kind::code)
    first = &*llvm::find_if(first->body, [](const Statement& inner) { return inner.kind != Kind::set; });
  return llvm::any_of(llvm::predecessors(first->block), [](llvm::BasicBlock* from) {
    llvm::MDNode* options = from->getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
    return llvm::findOptionMDForLoopID(options, "llvm.loop.unroll.disable") != nullptr;
  });
}

class Printer {
 public:
  explicit Printer(Dialect& dialect) : dialect_(dialect) {}

  std::string run(llvm::Function& function, std::span<const Array> arrays) {
    for (const Array& array : arrays) {
      constexpr const char* prefixes[] = {"block", "buffer", "shared", "table", "local"};
      const std::string& name = names_[array.root] =
          fmt::format("{}{}", prefixes[static_cast<int>(array.space)], names_.size());
      if (const std::string local = dialect_.declare(array, name); !local.empty()) declare_at_top(local);
    }
    for (Instruction& instruction : llvm::instructions(function))
      if (!instruction.getType()->isVoidTy() && !instruction.getType()->isPointerTy()) name(instruction, "v");
    write(structure(function));
    return dialect_.program(top_ + text_);
  }

 private:
  const std::string& name(const Value& value, const char* prefix) {
    return names_.try_emplace(&value, fmt::format("{}{}", prefix, names_.size())).first->second;
  }

  void declare_at_top(const std::string& declaration) { top_ += "  " + declaration + ";\n"; }

  void line(std::string_view text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

  void nested(const std::string& opening, const std::vector<Statement>& body, const std::string& closing = "}") {
    line(opening);
    ++depth_;
    write(body);
    --depth_;
    if (!closing.empty()) line(closing);
  }

  void write(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) switch (statement.kind) {
        case Kind::code:
          for (Instruction& instruction : *statement.block) write(instruction);
          break;
        case Kind::edge: write_edge(*statement.block, *statement.target); break;
        case Kind::branch:
          nested(fmt::format("if ({}{}) {{", statement.sense ? "" : "!", operand(*statement.condition)), statement.body,
                 statement.otherwise.empty() ? "}" : "");
          if (!statement.otherwise.empty()) nested("} else {", statement.otherwise);
          break;
        case Kind::loop: nested(dialect_.loop(is_rolled(statement)), statement.body); break;
        case Kind::once: nested(dialect_.once().first, statement.body, dialect_.once().second); break;
        case Kind::leave: line("break;"); break;
        case Kind::stop: line("return;"); break;
        case Kind::set: line(fmt::format("{} = {};", flag(*statement.target), statement.sense)); break;
        case Kind::flagged: nested(fmt::format("if ({}) {{", flag(*statement.target)), statement.body); break;
      }
  }

  std::string flag(const llvm::BasicBlock& target) {
    if (!names_.contains(&target))
      declare_at_top(dialect_.declare(*llvm::Type::getInt1Ty(target.getContext()), name(target, "exit"), false));
    return name(target, "exit");
  }

  // Phis change all at once, so one that feeds another is copied first.
  void write_edge(llvm::BasicBlock& from, llvm::BasicBlock& target) {
    std::vector<std::string> assignments;
    for (llvm::PHINode& phi : target.phis()) {
      Value& incoming = *phi.getIncomingValueForBlock(&from);
      std::string value = operand(incoming);
      if (auto* other = dyn_cast<llvm::PHINode>(&incoming); other && other->getParent() == &target) {
        const std::string copy = operand(phi) + "_next";
        line(fmt::format("{} = {};", dialect_.declare(*phi.getType(), copy, false), value));
        value = copy;
      }
      assignments.push_back(fmt::format("{} = {};", operand(phi), value));
    }
    for (const std::string& assignment : assignments) line(assignment);
  }

  void write(Instruction& instruction) {
    llvm::Type& type = *instruction.getType();
    if (instruction.isTerminator() || type.isPointerTy() || isa<llvm::ExtractValueInst>(instruction)) return;
    if (isa<llvm::PHINode>(instruction)) return declare_at_top(dialect_.declare(type, operand(instruction), false));
    if (builtin_of(instruction) == Builtin::native) return write_native(cast<llvm::CallInst>(instruction));
    if (isa<llvm::InsertElementInst>(instruction)) {
      assign(instruction, operand(*instruction.getOperand(0)));
      return line(fmt::format("{} = {};", component(operand(instruction), *instruction.getOperand(2)),
                              operand(*instruction.getOperand(1))));
    }
    const std::string value = expression(instruction);
    if (type.isVoidTy() || (instruction.use_empty() && instruction.isAtomic())) return line(value + ";");
    if (type.isStructTy()) return line(fmt::format("{} = {};", declare_part(instruction, 0), value));
    assign(instruction, value);
  }

  void assign(Instruction& instruction, const std::string& value) {
    const bool exact = isa<llvm::BinaryOperator>(instruction) && instruction.getType()->isFloatingPointTy();
    const bool local = dialect_.declares_in_place() && stays_in(instruction, instruction.getParent());
    const bool fixed = local && !isa<llvm::InsertElementInst>(instruction);
    const std::string declaration = fixed ? dialect_.define(*instruction.getType(), operand(instruction), exact)
                                          : dialect_.declare(*instruction.getType(), operand(instruction), exact);
    if (!local) declare_at_top(declaration);
    line(fmt::format("{} = {};", local ? declaration : operand(instruction), value));
  }

  std::string declare_part(Instruction& aggregate, unsigned index) {
    std::string part = fmt::format("{}_{}", operand(aggregate), index);
    declare_at_top(dialect_.declare(*aggregate.getType()->getStructElementType(index), part, false));
    return part;
  }

  void write_native(llvm::CallInst& call) {
    std::vector<std::string> operands;
    unsigned read = 0, written = 0;
    for (const NativeStatement::Operand& described : native_statement(call).operands) {
      std::vector<std::string> elements(described.count);
      for (std::string& element : elements) {
        if (described.reads) element = native_operand(*call.getArgOperand(read++));
        if (!described.writes) continue;
        const std::string part = declare_part(call, written++);
        if (described.reads) line(fmt::format("{} = {};", part, element));
        element = part;
      }
      operands.push_back(fmt::format("{}", fmt::join(elements, ", ")));
    }
    if (const std::string text = dialect_.native(call, operands); !text.empty()) line(text);
  }

  std::string native_operand(Value& value) {
    if (const auto* position = in_buffer(value)) return operand(*position->getOperand(1));
    if (const auto* element = dyn_cast<llvm::GetElementPtrInst>(&value))
      return fmt::format("{}, {}", operand(*element->getPointerOperand()), operand(*element->getOperand(2)));
    return operand(value);
  }

  std::string component(const std::string& vector, const Value& index) {
    return dialect_.component(vector, index, operand(index));
  }

  std::string operand(const Value& value) {
    if (const auto found = names_.find(&value); found != names_.end() && !isa<llvm::ExtractValueInst>(value))
      return found->second;
    if (const auto* part = dyn_cast<llvm::ExtractValueInst>(&value))
      return fmt::format("{}_{}", operand(*part->getAggregateOperand()), part->getIndices()[0]);
    if (const auto* element = dyn_cast<llvm::GetElementPtrInst>(&value)) {
      const std::string place = operand(*element->getPointerOperand()) + "[" + operand(*element->getOperand(2)) + "]";
      return element->getNumIndices() == 2 ? place : component(place, *element->getOperand(3));
    }
    // A variable left unassigned would keep its old value alive.
    if (isa<llvm::UndefValue>(value)) return dialect_.literal(*llvm::Constant::getNullValue(value.getType()));
    return dialect_.literal(cast<llvm::Constant>(value));
  }

  std::string as_signed(const Instruction& instruction, unsigned index) {
    const Value& value = *instruction.getOperand(index);
    return dialect_.convert(operand(value), *value.getType(), true);
  }

  std::string expression(Instruction& instruction) {
    std::vector<std::string> x;
    for (Value* value : instruction.operand_values())
      if (const auto* position = in_buffer(*value))
        x.push_back(dialect_.in_buffer(cast<llvm::Argument>(*position->getPointerOperand()),
                                       operand(*position->getOperand(1)), instruction));
      else if (!isa<llvm::Function>(value))
        x.push_back(operand(*value));
    if (instruction.isAtomic()) return dialect_.atomic(instruction, x);
    const llvm::Type& type = *instruction.getType();
    switch (instruction.getOpcode()) {
      case Instruction::Load:
      case Instruction::Store: return dialect_.access(instruction, x);
      case Instruction::Call: return dialect_.call(cast<llvm::CallInst>(instruction), x);
      case Instruction::Select: return dialect_.select(x);
      case Instruction::ExtractElement: return component(x[0], *instruction.getOperand(1));
      case Instruction::FNeg: return fmt::format("-({})", x[0]);
      case Instruction::BitCast: return dialect_.reinterpret(x[0], type);
      case Instruction::Trunc:
      case Instruction::ZExt:
      case Instruction::FPTrunc:
      case Instruction::FPExt:
      case Instruction::FPToUI:
      case Instruction::UIToFP: return dialect_.convert(x[0], type, false);
      case Instruction::SIToFP: return dialect_.convert(as_signed(instruction, 0), type, false);
      case Instruction::SExt:
        return dialect_.convert(dialect_.convert(as_signed(instruction, 0), type, true), type, false);
      case Instruction::FPToSI: return dialect_.convert(dialect_.convert(x[0], type, true), type, false);
      case Instruction::SDiv: x[1] = as_signed(instruction, 1); [[fallthrough]];
      case Instruction::AShr:
        return dialect_.convert(fmt::format("{} {} {}", as_signed(instruction, 0), symbol(instruction), x[1]), type,
                                false);
      default: break;
    }
    if (const auto* comparison = dyn_cast<CmpInst>(&instruction)) {
      if (comparison->getPredicate() == CmpInst::FCMP_UNO) return dialect_.is_nan(x[0]);
      if (comparison->isSigned()) x = {as_signed(instruction, 0), as_signed(instruction, 1)};
    }
    const char* infix = symbol(instruction);
    return fmt::format("{} {} {}", x[0], infix, x[1]);
  }

  Dialect& dialect_;
  llvm::DenseMap<const Value*, std::string> names_;
  std::string top_, text_;
  unsigned depth_ = 1;
};

}  // namespace

std::string print(llvm::Function& function, std::span<const Array> arrays, Dialect& dialect) {
  return Printer(dialect).run(function, arrays);
}

}  // namespace treadle::compiler::shader
