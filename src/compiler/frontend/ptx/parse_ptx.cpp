// Reads the heads of a PTX file's kernels: `.entry NAME (.param TYPE NAME, ...) DIRECTIVES {`. The driver reads the
// rest.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/ptx/native.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// Comments and strings become spaces, so that lines keep their numbers.
std::string code_alone(std::string text) {
  constexpr std::pair<std::string_view, std::string_view> spans[] = {{"//", "\n"}, {"/*", "*/"}, {"\"", "\""}};
  for (size_t at = 0; (at = text.find_first_of("/\"", at)) != text.npos; ++at)
    for (auto [open, close] : spans)
      if (text.compare(at, open.size(), open) == 0) {
        size_t end = std::min(text.find(close, at + open.size()), text.size() - close.size()) + close.size();
        std::replace_if(text.data() + at, text.data() + end, [](char c) { return c != '\n'; }, ' ');
      }
  return text;
}

// The groups of the first match, or none.
SmallVector<StringRef> search_for(StringRef text, StringRef pattern) {
  SmallVector<StringRef> groups;
  Regex(pattern).match(text, &groups);
  return groups;
}

uint32_t number(StringRef text, uint32_t otherwise) { return text.trim().getAsInteger(0, otherwise), otherwise; }

std::optional<std::array<uint32_t, 3>> sizes_after(StringRef directives, const std::string& directive) {
  SmallVector<StringRef> found = search_for(directives, "\\." + directive + "([^.]*)"), words;
  if (found.empty()) return {};
  found[1].split(words, ',');
  words.resize(3);
  return std::array{number(words[0], 1), number(words[1], 1), number(words[2], 1)};
}

TypeInfo read_parameter(StringRef text, StringRef symbol, const std::string& where) {
  auto type = search_for(text, "\\.([bsuf])(8|16|32|64|128)[[:space:].]");
  auto name = search_for(text.rtrim(), "([[:alnum:]_$%]+)[[:space:]]*(\\[([[:alnum:] ]+)\\])?$");
  uint64_t size = type.empty() || name.empty() ? 0 : uint64_t{number(type[2], 0)} / 8 * number(name[3], 1);
  if (size == 0 || size > abi::max_block_bytes)
    throw CompileError(
        fmt::format("{}: error: the parameter '{}' is no number, struct or pointer that a launch can give", where,
                    text.trim().str()));
  bool is_float = type[1] == "f" && name[3].empty() && (size == 4 || size == 8);
  TypeInfo result = is_float ? scalar_type(size == 4 ? DType::f32 : DType::f64) : native_parameter(size);
  // Compilers put the kernel's symbol before each parameter's name.
  name[1].consume_front((symbol + "_").str());
  result.name = name[1];
  return result;
}

NativeKernel read_kernel(StringRef head, const std::string& file, uint32_t line) {
  std::string where = fmt::format("{}:{}", file, line);
  auto parts = search_for(head, "^[[:space:]]+([[:alnum:]_$%]+)[[:space:]]*(\\(([^)]*)\\))?([^(]*)$");
  if (parts.empty()) throw CompileError(where + ": error: expected a kernel's name and parameters after .entry");
  NativeKernel kernel{.symbol = parts[1].str(), .line = line, .group_size = sizes_after(parts[4], "reqntid")};
  if (auto most = sizes_after(parts[4], "maxntid"))
    kernel.most_threads = uint64_t{(*most)[0]} * (*most)[1] * (*most)[2];
  if (!parts[3].trim().empty())
    for (StringRef text : split(parts[3], ',')) kernel.parameters.push_back(read_parameter(text, parts[1], where));
  return kernel;
}

}  // namespace

Program parse_ptx(const Source& source, const Options& options, LLVMContext&, Output&) {
  std::string code = code_alone(source.text), file = source.path;
  StringRef text = code;
  auto target = search_for(text, "\\.target[^.]*(sm_[0-9]+[a-z]?)");
  if (target.empty())
    throw CompileError(file + ": error: PTX starts with .version and .target, and this has no target");
  if (search_for(text, "\\.address_size[[:space:]]+64").empty())
    throw CompileError(file + ": error: this PTX has 32-bit addresses; it needs .address_size 64");

  std::vector<NativeKernel> kernels;
  constexpr StringLiteral mark = ".entry";
  for (size_t at = 0; (at = text.find(mark, at)) != text.npos; at += mark.size()) {
    size_t end = text.find('{', at);
    StringRef head = text.slice(at + mark.size(), end);
    bool is_declaration = head.find(';') < head.find(".pragma");
    if (!is_declaration && (at == 0 || isSpace(text[at - 1])))
      kernels.push_back(read_kernel(head, file, text.take_front(at).count('\n') + 1));
  }
  return native_program(source, options, target[1].str(), kernels);
}

}  // namespace treadle::compiler
