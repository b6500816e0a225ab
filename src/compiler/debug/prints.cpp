// A print sends only numbers: its own, the thread's position, and its values. The host has the text.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "bundle/abi.hpp"
#include "bundle/printing.hpp"
#include "compiler/debug/debug.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

namespace {

// For CUDA, clang puts the values in a struct of their own. Nothing else is a `vprintf` that a kernel can make.
bool unpack_values(IRBuilderBase& builder, Value* packed, SmallVectorImpl<Value*>& values) {
  auto* local = dyn_cast<AllocaInst>(packed->stripPointerCasts());
  auto* type = local ? dyn_cast<StructType>(local->getAllocatedType()) : nullptr;
  for (unsigned i = 0; type && i < type->getNumElements(); ++i)
    values.push_back(builder.CreateLoad(type->getElementType(i), builder.CreateStructGEP(type, local, i)));
  return type || isa<ConstantPointerNull>(packed);
}

// OpenCL's "%v2hlf" is "%f,%f", once the vector has been taken apart.
std::string without_vectors(StringRef format) {
  const Regex conversion("%%|(%[-+ #.0-9]*)v([0-9]+)[hl]*([a-zA-Z])");
  std::string plain;
  for (SmallVector<StringRef> parts; conversion.match(format, &parts);) {
    unsigned count = 0;
    plain += format.take_front(parts[0].begin() - format.begin());
    if (parts[2].getAsInteger(10, count) || count > 16)
      plain += parts[0];
    else
      plain += fmt::to_string(fmt::join(std::vector(count, (parts[1] + parts[3]).str()), ","));
    format = format.drop_front(parts[0].end() - format.begin());
  }
  return plain + format.str();
}

class Message {
 public:
  explicit Message(CallInst& call) : call_(call), builder_(&call) {}

  /// Takes the values of `treadle_debug_print`.
  void read_print() {
    print.format = text_of(0);
    StringRef operands = text_of(1);
    if (operands.consume_back("\n")) print.format += '\n';
    for (auto [operand, value] : zip(operands, drop_begin(call_.args(), 2))) add(operand, value);
  }

  /// Takes those of a `printf`, whose types are all that says what they are.
  void read_printf() {
    print.is_printf = true;
    print.format = without_vectors(text_of(0));
    for (Value* value : drop_begin(call_.args())) {
      auto* vector = dyn_cast<FixedVectorType>(value->getType());
      if (!vector) add_by_type(value);
      for (unsigned i = 0; vector && i < vector->getNumElements(); ++i)
        add_by_type(builder_.CreateExtractElement(value, i));
    }
  }

  bundle::Print print;
  SmallVector<Value*> words;

 private:
  StringRef text_of(unsigned argument) const {
    StringRef text;
    if (!getConstantStringInfo(call_.getArgOperand(argument), text))
      fail(call_, "the format that a kernel prints must be a string literal");
    return text;
  }

  /// The place of a literal, or of a choice among literals, in `print.texts`. Null for any other pointer.
  Value* number_text(Value* pointer, unsigned depth = 0) {
    if (StringRef text; getConstantStringInfo(pointer, text)) {
      print.texts.push_back(text.str());
      return builder_.getInt32(print.texts.size() - 1);
    }
    constexpr unsigned deepest = 16;  // a loop may lead back to the same choice
    auto* choice = dyn_cast<Instruction>(pointer);
    if (!choice || !isa<SelectInst, PHINode>(choice) || depth == deepest) return nullptr;
    SmallVector<Value*> numbers;
    for (Value* option : drop_begin(choice->operand_values(), isa<SelectInst>(choice) ? 1 : 0))
      if (!numbers.emplace_back(number_text(option, depth + 1))) return nullptr;
    IRBuilder<> builder(choice);
    if (isa<SelectInst>(choice)) return builder.CreateSelect(choice->getOperand(0), numbers[0], numbers[1]);
    PHINode* number = builder.CreatePHI(builder.getInt32Ty(), numbers.size());
    for (auto [value, block] : zip(numbers, cast<PHINode>(choice)->blocks())) number->addIncoming(value, block);
    return number;
  }

  void add(char operand, Value* value) {
    if (value->getType()->isPointerTy()) value = number_text(value);
    if (!value) fail(call_, "a kernel can print a string only if it is a literal, or a choice among literals");
    print.operands += operand;
    value = builder_.CreateBitCast(value, builder_.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
    words.push_back(builder_.CreateSExtOrTrunc(value, builder_.getInt32Ty()));
    if (value->getType()->isIntegerTy(64))
      words.push_back(builder_.CreateTrunc(builder_.CreateLShr(value, 32), builder_.getInt32Ty()));
  }

  void add_by_type(Value* value) {
    // C passes a float as a double, which the device may lack.
    if (auto* widened = dyn_cast<FPExtInst>(value)) value = widened->getOperand(0);
    Type* type = value->getType();
    if (type->isPointerTy()) {
      Value* number = number_text(value);
      return number ? add('s', number) : add('p', builder_.CreatePtrToInt(value, builder_.getInt64Ty()));
    }
    if (type->isDoubleTy()) return add('d', value);
    if (type->isFloatingPointTy()) return add('f', builder_.CreateFPCast(value, builder_.getFloatTy()));
    if (!type->isIntegerTy()) fail(call_, "printf takes numbers, pointers and string literals");
    add(type->isIntegerTy(64) ? 'I' : 'i', value);
  }

  CallInst& call_;
  IRBuilder<> builder_;
};

void check_format(const CallInst& call, const Message& message) {
  if (message.words.size() > abi::Log::most_values)
    fail(call, fmt::format("one print's values may take {} bytes", sizeof(uint32_t) * abi::Log::most_values));
  // C compilers only warn of a `printf` that does not suit its values, so the runtime shows that one as it stands.
  if (message.print.is_printf) return;
  try {
    bundle::format(message.print, std::vector<uint32_t>(message.words.size()));
  } catch (const fmt::format_error& error) {
    fail(call, fmt::format("the format {:?} does not suit its values: {}", message.print.format, error.what()));
  }
}

void append_to_log(CallInst& words) {
  IRBuilder<> builder(&words);
  Type* word = builder.getInt32Ty();
  Value* log = words.getFunction()->getArg(bounds::claim_parameter);
  Value* used = builder.CreatePtrAdd(log, builder.getInt64(offsetof(abi::Log, used)));
  const auto go_on_if_room = [&](Value* place) {
    Value* has_room = builder.CreateICmpULT(place, builder.getInt32(abi::Log::capacity));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(has_room, builder.GetInsertPoint(), /*Unreachable=*/false));
  };
  // Looking first keeps the count from wrapping, however much is printed.
  LoadInst* seen = builder.CreateAlignedLoad(word, used, Align(4));
  seen->setAtomic(AtomicOrdering::Monotonic);
  go_on_if_room(seen);
  Value* place = builder.CreateAtomicRMW(AtomicRMWInst::Add, used, builder.getInt32(words.arg_size()), Align(4),
                                         AtomicOrdering::Monotonic);
  go_on_if_room(place);
  Value* start = builder.CreateGEP(word, log, builder.CreateZExt(place, builder.getInt64Ty()));
  for (auto [index, value] : enumerate(words.args())) {
    const uint64_t offset = offsetof(abi::Log, words) + sizeof(uint32_t) * index;
    builder.CreateAlignedStore(value, builder.CreatePtrAdd(start, builder.getInt64(offset)), Align(4));
  }
  words.eraseFromParent();
}

}  // namespace

void gather_printf(Module& module) {
  for (StringRef name : {"printf", "vprintf"}) {
    Function* print = module.getFunction(name);
    if (!print) continue;
    for (User* user : make_early_inc_range(print->users())) {
      auto* original = dyn_cast<CallInst>(user);
      if (!original || original->getCalledOperand() != print) continue;
      IRBuilder<> builder(original);
      SmallVector<Value*> values(original->args());
      if (name == "vprintf" && !unpack_values(builder, values.pop_back_val(), values)) continue;
      call(builder, "printf", values);
      if (!original->use_empty()) original->replaceAllUsesWith(Constant::getNullValue(original->getType()));
      original->eraseFromParent();
    }
  }
}

void number_prints(const Unit& unit) {
  for (StringRef name : {"print", "printf"})
    for (CallInst* original : calls(unit.function, name)) {
      Message message(*original);
      name == "print" ? message.read_print() : message.read_printf();
      check_format(*original, message);
      // No runtime of ours would be there to read Metal's log.
      if (unit.image.backend != Feature::metal) {
        IRBuilder<> builder(original);
        Type* word = builder.getInt32Ty();
        // As in `abi::Log::Heading`.
        SmallVector<Value*> words{builder.getInt32(unit.image.prints.size()),
                                  load_argument(builder, word, offsetof(abi::Header, launch))};
        for (uint32_t axis = 0; axis < 3; ++axis)
          words.push_back(call_builtin(builder, Builtin::thread_id, word, builder.getInt32(axis)));
        append_range(words, message.words);
        call(builder, "words", words)->setOnlyAccessesInaccessibleMemory();
        unit.image.prints.push_back(std::move(message.print));
      }
      original->eraseFromParent();
    }
}

void write_prints(const Unit& unit) {
  const std::vector<CallInst*> left = calls(unit.function, "words");
  if (left.empty()) return unit.image.prints.clear();
  for (CallInst* words : left) append_to_log(*words);
  normalize(unit.function);
}

}  // namespace treadle::compiler::debug
