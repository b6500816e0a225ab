#include "compiler/frontend/foreign.hpp"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "compiler/frontend/interface.hpp"

namespace treadle::compiler {
namespace {

std::string function_name(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return symbol;
  return std::unique_ptr<char, void (*)(void*)>(demangler.getFunctionName(nullptr, nullptr), std::free).get();
}

}  // namespace

TypeInfo untyped_buffer() {
  TypeInfo type = span_type(scalar_type(DType::u8), true);
  type.spelling = "a buffer";
  type.untyped = true;
  return type;
}

TypeInfo untyped_value(uint32_t size) {
  TypeInfo type = array_type(scalar_type(DType::u8), size);
  type.spelling = "a " + std::to_string(size) + "-byte value";
  type.alignment = std::clamp(size & -size, 1U, 16U);
  type.untyped = true;
  return type;
}

std::vector<std::string> kernel_names(const std::vector<std::string>& symbols) {
  std::vector<std::string> plain(symbols.size()), names = symbols;
  std::ranges::transform(symbols, plain.begin(), function_name);
  for (size_t i = 0; i < names.size(); ++i)
    if (std::ranges::count(plain, plain[i]) == 1) names[i] = plain[i];
  return names;
}

}  // namespace treadle::compiler
