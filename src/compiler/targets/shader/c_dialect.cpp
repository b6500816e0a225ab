#include "compiler/targets/shader/c_dialect.hpp"
#include "compiler/passes/bounds/bounds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

namespace treadle::compiler::shader {
namespace {

// C would multiply these as signed integers, whose overflow is undefined.
void widen_short_products(llvm::Function& function) {
  for (llvm::Instruction& product : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (product.getOpcode() != llvm::Instruction::Mul || !product.getType()->isIntegerTy(16)) continue;
    llvm::IRBuilder<> builder(&product);
    llvm::Value* left = builder.CreateZExt(product.getOperand(0), builder.getInt32Ty());
    llvm::Value* right = builder.CreateZExt(product.getOperand(1), builder.getInt32Ty());
    replace(product, builder.CreateTrunc(builder.CreateMul(left, right), product.getType()));
  }
}

std::string buffer_name(const llvm::Argument& root) { return fmt::format("buffer{}", root.getArgNo()); }

}  // namespace

CDialect::CDialect(const Unit& unit, std::string entry, const Keywords& keywords, const char* library)
    : unit_(unit), entry_(std::move(entry)), keywords_(keywords), library_(library) {}

std::vector<Array> CDialect::prepare(Abilities abilities) {
  // A fault is written over its claim.
  unit_.function.getArg(bounds::fault_parameter)->replaceAllUsesWith(unit_.function.getArg(bounds::claim_parameter));
  abilities.buffers = Buffers::bytes;
  std::vector<Array> arrays = legalize(unit_, abilities);
  widen_short_products(unit_.function);
  unit_.image.entry = entry_;
  unit_.image.shared_bytes = padded_shared_bytes(arrays);
  return arrays;
}

const char* CDialect::keyword(Space space) const {
  return std::array{keywords_.block, keywords_.device, keywords_.shared, keywords_.constant,
                    keywords_.local}[static_cast<size_t>(space)];
}

std::string CDialect::type_name(const llvm::Type& type, bool is_signed) {
  const unsigned bits = type.getPrimitiveSizeInBits();
  if (type.isVectorTy()) return fmt::format("uint{}", bits / 32);
  if (type.isFloatingPointTy()) return bits == 32 ? "float" : "double";
  if (bits == 1) return "bool";
  constexpr const char* integers[] = {"char", "short", "int", "long"};
  return fmt::format("{}{}", is_signed ? "" : "u", integers[std::countr_zero(bits / 8)]);
}

std::string CDialect::literal(const llvm::Constant& value) {
  const llvm::Type& type = *value.getType();
  if (const auto* vector = dyn_cast<llvm::FixedVectorType>(&type)) {
    const auto words = llvm::map_to_vector(llvm::seq(vector->getNumElements()),
                                           [&](unsigned i) { return literal(*value.getAggregateElement(i)); });
    return fmt::format("{}({})", vector_maker(type), fmt::join(words, ", "));
  }
  if (const auto* real = dyn_cast<llvm::ConstantFP>(&value)) {
    const llvm::APFloat& number = real->getValueAPF();
    if (number.isNormal() || number.isZero())
      return type.isFloatTy() ? fmt::format("{:#}f", number.convertToFloat())
                              : fmt::format("{:#}", number.convertToDouble());
    return reinterpret(literal(*llvm::ConstantInt::get(type.getContext(), number.bitcastToAPInt())), type);
  }
  const auto* integer = dyn_cast<llvm::ConstantInt>(&value);
  const uint64_t number = integer ? integer->getZExtValue() : 0;
  switch (type.getIntegerBitWidth()) {
    case 1: return fmt::format("{}", number != 0);
    case 32: return fmt::format("{}u", number);
    case 64: return fmt::format("{}ul", number);
    default: return fmt::format("({}){}", type_name(type), number);
  }
}

// Both programs start by forbidding their compiler to rearrange arithmetic, so all of it is exact.
std::string CDialect::declare(const llvm::Type& type, const std::string& name, bool) {
  return type_name(type) + " " + name;
}

std::string CDialect::convert(const std::string& value, const llvm::Type& type, bool is_signed) {
  return fmt::format("({})({})", type_name(type, is_signed), value);
}

std::string CDialect::select(Operands operands) {
  return fmt::format("{} ? {} : {}", operands[0], operands[1], operands[2]);
}

std::string CDialect::is_nan(const std::string& value) { return applied("isnan", {&value, 1}); }

// Compilers store a component of a vector in memory by rewriting the whole vector, which other threads may share. And
// OpenCL C has no way to name a component at run time.
std::string CDialect::component(const std::string& vector, const llvm::Value& index, const std::string& position) {
  const auto array = arrays_.find(vector.substr(0, vector.find('[')));
  const auto* known = dyn_cast<llvm::ConstantInt>(&index);
  if (known && (array == arrays_.end() || array->second != Space::shared))
    return fmt::format("{}.{}", vector, "xyzw"[known->getZExtValue()]);
  return fmt::format("(({} uint*)&{})[{}]", keyword(array == arrays_.end() ? Space::local : array->second), vector,
                     position);
}

// Buffers may overlap and be reached at several types, which C's aliasing rule would otherwise forbid.
std::string CDialect::in_buffer(const llvm::Argument& root, const std::string& position, llvm::Instruction& access) {
  buffers_[root.getArgNo()] = &root;
  const std::string type = type_name(accessed_type(access)), alias = "any_" + type;
  helper(alias, fmt::format("typedef {} __attribute__((may_alias)) {};", type, alias));
  return fmt::format("*({}{} {}*)({} + {})", access.isVolatile() ? "volatile " : "", keywords_.device, alias,
                     buffer_name(root), position);
}

std::string CDialect::buffer_start(const llvm::Argument& root, const std::string& start) const {
  return fmt::format("  {0} uchar* {1} = ({0} uchar*){2};\n", keywords_.device, buffer_name(root), start);
}

std::string CDialect::pointer(const std::string& type, const std::string& place, llvm::Instruction& access) const {
  const bool shared = space_of(root_of(access)) == Space::shared;
  return fmt::format("(volatile {} {}*)&{}", keyword(shared ? Space::shared : Space::device), type, place);
}

std::string CDialect::loop(bool rolled) { return (rolled ? "_Pragma(\"unroll 1\") " : "") + Dialect::loop(rolled); }

std::pair<std::string, std::string> CDialect::once() { return {"do {", "} while (false);"}; }

std::string CDialect::declare(const Array& array, const std::string& name) {
  arrays_[name] = array.space;
  const std::string element = fmt::format("{} {}", keyword(array.space), type_name(*array.element));
  if (array.space == Space::block) return fmt::format("{}* {} = {}", element, name, block_words);
  if (array.count == 0) {
    has_dynamic_memory_ = true;
    return fmt::format("{0}* {1} = ({0}*){2}", element, name, dynamic_memory);
  }
  if (array.space == Space::local) return fmt::format("{} {}[{}]", type_name(*array.element), name, array.count);
  // The alignment lets a driver merge neighbouring accesses.
  if (array.space == Space::shared)
    return fmt::format("{} {}[{}] __attribute__((aligned(16)))", element, name, array.count);
  const auto values = llvm::map_to_vector(array.values, [&](const llvm::Constant* value) { return literal(*value); });
  file_scope_ += fmt::format("{} {}_{}[] = {{{}}};\n", element, entry_, name, fmt::join(values, ", "));
  return fmt::format("{0}* {1} = {2}_{1}", element, name, entry_);
}

std::string CDialect::helper(const std::string& name, const std::string& definition) {
  const std::string text = fmt::format("#ifndef {0}\n#define {0} {0}\n{1}\n#endif\n", name, definition);
  if (file_scope_.find(text) == std::string::npos) file_scope_ += text;
  return name;
}

std::string CDialect::applied(std::string_view function, Operands arguments) const {
  return fmt::format("{}{}({})", library_, function, fmt::join(arguments, ", "));
}

std::string CDialect::intrinsic(const llvm::CallInst& call, Operands arguments) {
  namespace Intrinsic = llvm::Intrinsic;
  constexpr std::pair<Intrinsic::ID, const char*> names[] = {
      {Intrinsic::fabs, "fabs"},   {Intrinsic::sqrt, "sqrt"},      {Intrinsic::fma, "fma"},
      {Intrinsic::floor, "floor"}, {Intrinsic::ceil, "ceil"},      {Intrinsic::trunc, "trunc"},
      {Intrinsic::minnum, "fmin"}, {Intrinsic::maxnum, "fmax"},    {Intrinsic::roundeven, "rint"},
      {Intrinsic::umin, "min"},    {Intrinsic::umax, "max"},       {Intrinsic::smin, "min"},
      {Intrinsic::smax, "max"},    {Intrinsic::ctpop, "popcount"}, {Intrinsic::ctlz, "clz"}};
  const Intrinsic::ID id = call.getIntrinsicID();
  const auto* found = std::ranges::find(names, id, &std::pair<Intrinsic::ID, const char*>::first);
  if (found == std::end(names))
    fail(call, fmt::format("{} has no `{}`", name_of(unit_.image.backend), call.getCalledFunction()->getName().str()));
  if (id == Intrinsic::ctlz) arguments = arguments.first(1);
  if (id != Intrinsic::smin && id != Intrinsic::smax) return applied(found->second, arguments);
  const llvm::Type& type = *call.getType();
  const std::array sides{convert(arguments[0], type, true), convert(arguments[1], type, true)};
  return convert(applied(found->second, sides), type, false);
}

const char* CDialect::approximation(const llvm::CallInst& call) {
  constexpr std::array names{"exp2", "log2", "sin", "cos", "rsqrt", "recip", "sqrt"};
  static_assert(names.size() == static_cast<size_t>(builtin::Approximation::sqrt) + 1);
  return names[constant_argument(call, 0)];
}

std::pair<const char*, bool> CDialect::atomic_operation(const llvm::AtomicRMWInst& update) {
  using Update = llvm::AtomicRMWInst;
  switch (update.getOperation()) {
    case Update::And: return {"and", false};
    case Update::Or: return {"or", false};
    case Update::Xor: return {"xor", false};
    case Update::UMin: return {"min", false};
    case Update::UMax: return {"max", false};
    case Update::Min: return {"min", true};
    case Update::Max: return {"max", true};
    default: return {"add", false};
  }
}

}  // namespace treadle::compiler::shader
