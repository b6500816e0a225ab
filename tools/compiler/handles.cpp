// C++ for kernels in other languages: a struct for each record, with the kernel's own layout, and a typed handle for
// each kernel.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/jobs.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;

// In the order of `DType`.
constexpr const char* number_names[] = {"bool",
                                        "::std::int8_t",
                                        "::std::uint8_t",
                                        "::std::int16_t",
                                        "::std::uint16_t",
                                        "::std::int32_t",
                                        "::std::uint32_t",
                                        "::std::int64_t",
                                        "::std::uint64_t",
                                        "::treadle::f16",
                                        "::treadle::bf16",
                                        "float",
                                        "double"};

// Clang lists each keyword with the languages that have it.
constexpr std::pair<std::string_view, std::string_view> keywords[] = {
#define KEYWORD(word, languages) {#word, #languages},
#define CXX_KEYWORD_OPERATOR(word, token) {#word, "KEYCXX"},
#include <clang/Basic/TokenKinds.def>
};

bool is_keyword(std::string_view word) {
  return std::ranges::any_of(keywords, [&](const auto& keyword) {
    auto has = [&](const char* flag) { return keyword.second.find(flag) != word.npos; };
    return keyword.first == word &&
           std::ranges::any_of(std::array{"KEYALL", "KEYCXX", "KEYCORO", "KEYGNU", "BOOLSUPPORT", "CHAR"}, has);
  });
}

// `reduce<float, 256>` becomes `reduce_float_256`, and `new` becomes `new_`.
std::string identifier(std::string_view name) {
  std::string text;
  bool gap = false;
  for (char c : name) {
    bool kept = c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (kept) text.append(gap && !text.empty() ? "_" : "").push_back(c);
    gap = !kept;
  }
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) text.insert(0, "_");
  return is_keyword(text) ? text + "_" : text;
}

std::string_view without_const(std::string_view spelling) {
  return spelling.substr(spelling.starts_with("const ") ? 6 : 0);
}

// Bit-fields with no name, which an initialiser in braces passes over.
std::string padding(uint32_t bytes) {
  return fmt::format("  char {};\n", fmt::join(std::vector<std::string_view>(bytes, ": 8"), ", "));
}

// Gives `name` a number if `taken` has it already.
std::string unique(const std::string& name, std::set<std::string>& taken) {
  std::string result = name;
  for (int number = 2; !taken.insert(result).second; ++number) result = fmt::format("{}_{}", name, number);
  return result;
}

class Writer {
 public:
  std::string handle_type(const KernelInfo& kernel) {
    // Code that gives the sizes of its parameters alone has no signature to check a call against.
    if (kernel.slots.empty() && std::ranges::any_of(kernel.parameters, &TypeInfo::untyped))
      return "::treadle::AnyKernel";
    std::vector<std::string> parameters;
    parameters.reserve(kernel.parameters.size());
    for (const TypeInfo& parameter : kernel.parameters) parameters.push_back(spell(parameter, parameter.name));
    return fmt::format("::treadle::Kernel<{}>", fmt::join(parameters, ", "));
  }

  /// The structs, and the names that this file has for them.
  std::string structs, aliases;
  /// The names in the file's namespace.
  std::set<std::string> names;

 private:
  // A record with no name of its own is called after `owner`.
  std::string spell(const TypeInfo& type, const std::string& owner) {
    if (type.kind == Kind::scalar) return number_names[static_cast<size_t>(type.dtype)];
    if (type.kind == Kind::record) return record(type, owner);
    std::string element = spell(type.members[0], owner + "_element");
    bool is_vec = without_const(type.spelling).starts_with("treadle::vec<") && type.members[0].kind == Kind::scalar;
    if (type.kind == Kind::array)
      return fmt::format("::{}<{}, {}>", is_vec ? "treadle::vec" : "std::array", element, type.count);
    if (type.members[0].spelling.starts_with("const ")) element.insert(0, "const ");
    return type.kind == Kind::span ? fmt::format("::treadle::Span<{}>", element)
                                   : fmt::format("::treadle::MdSpan<{}, {}>", element, type.count);
  }

  std::string definition(const TypeInfo& type, const std::string& name) {
    bool plain = !holds_spans(type), packed = false;
    std::string body, visits, checks;
    std::set<std::string> taken;
    uint32_t end = 0;
    for (const TypeInfo& member : type.members) {
      std::string field = unique(identifier(member.name), taken);
      if (plain && member.offset > end) body += padding(member.offset - end);
      body += fmt::format("  {} {}{{}};\n", spell(member, fmt::format("{}_{}", name, field)), field);
      visits += fmt::format("    visit({}, this->{});\n", member.offset, field);
      checks += fmt::format(" && offsetof({}, {}) == {}", name, field, member.offset);
      packed |= member.offset % member.alignment != 0 || type.size % member.alignment != 0;
      end = member.offset + member.size;
    }
    if (!plain)
      return fmt::format(
          "struct {} {{\n{}  static constexpr ::std::size_t treadle_size = {};\n"
          "  void treadle_visit(auto&& visit) const {{\n{}  }}\n}};\n",
          name, body, type.size, visits);
    if (type.size > end) body += padding(type.size - end);
    std::string text = fmt::format("struct alignas({}) {} {{\n{}}};\n", type.alignment, name, body);
    if (packed) text = "#pragma pack(push, 1)\n" + text + "#pragma pack(pop)\n";
    return fmt::format(
        "{}static_assert(sizeof({}) == {}{},\n              \"the host lays this type out unlike the kernel\");\n",
        text, name, type.size, checks);
  }

  // Files that share a struct share one type, and structs that share a name alone stay apart: each is in a namespace
  // named after its definition.
  std::string record(const TypeInfo& type, const std::string& owner) {
    std::string_view spelling = without_const(type.spelling);
    std::string name = identifier(spelling.empty() ? owner : spelling), text = definition(type, name);
    auto [known, is_new] = records_.try_emplace(text);
    if (!is_new) return known->second;
    size_t digest = std::hash<std::string>()(text);
    structs += fmt::format(
        "#ifndef TREADLE_TYPE_{0:X}\n#define TREADLE_TYPE_{0:X}\n"
        "namespace kernels::layout_{0:x} {{\n{1}}}\n#endif\n\n",
        digest, text);
    known->second = fmt::format("::kernels::layout_{:x}::{}", digest, name);
    aliases += fmt::format("using {} = {};\n", unique(name, names), known->second);
    return known->second;
  }

  std::map<std::string, std::string> records_;
};

}  // namespace

std::string write_handles(const std::vector<bundle::Kernel>& kernels, const std::filesystem::path& file,
                          const std::string& module) {
  Writer writer;
  std::vector<std::string> names;
  names.reserve(kernels.size());
  // Most shaders call their kernel `main`, so such a one takes the name of its file.
  for (const bundle::Kernel& kernel : kernels)
    names.push_back(
        unique(identifier(kernel.info.name == "main" ? file.stem().string() : kernel.info.name), writer.names));
  std::string handles;
  for (size_t index = 0; index < kernels.size(); ++index)
    handles += fmt::format("constexpr {} {}{{{}, {}}};\n", writer.handle_type(kernels[index].info), names[index],
                           module, index);
  std::string scope = identifier(file.filename().string() + (file.has_extension() ? "" : "_file"));
  return fmt::format("{}namespace kernels::inline {} {{\n{}{}}}\n", writer.structs, scope, writer.aliases, handles);
}

}  // namespace treadle::tools
