// WGSL goes to WebGPU as it is. Each compute entry is a kernel, whose parameters are the buffers that it uses.
#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/wgsl/syntax.hpp"

namespace treadle::compiler {
namespace wgsl {
namespace {

using llvm::StringRef;

uint32_t number(const File& file, const Declaration& declaration, const char* attribute) {
  const auto given = declaration.attributes.find(attribute);
  if (given == declaration.attributes.end()) file.fail(declaration.name, fmt::format("this needs @{}", attribute));
  return file.evaluate(given->second, declaration.name);
}

StringRef word(const Declaration& variable, size_t index) {
  return index < variable.space.size() && !variable.space[index].empty() ? variable.space[index].front() : "";
}

// Writes the values of `constants` into the text, as the defaults of its overrides.
Source with_overrides(Source source, std::map<std::string, std::string> constants) {
  const Source original = source;
  const File file(original);
  for (const auto& [name, declaration] : llvm::reverse(file.declarations())) {
    auto given = constants.find(name.str());
    if (given == constants.end() && declaration.attributes.contains("id"))
      given = constants.find(std::to_string(number(file, declaration, "id")));
    if (declaration.keyword != "override" || given == constants.end()) continue;
    if (given->second.find_first_not_of("0123456789+-.xXabcdefABCDEFptrulsih") != std::string::npos)
      file.fail(name, fmt::format("'{}' is no value for the override {}", given->second, name.str()));
    const char* begin = !declaration.value.empty() ? declaration.value.front().begin()
                        : declaration.type.empty() ? name.end()
                                                   : declaration.type.back().end();
    source.text.replace(begin - original.text.data(),
                        declaration.value.empty() ? 0 : declaration.value.back().end() - begin,
                        (declaration.value.empty() ? " = " : "") + given->second);
    constants.erase(given);
  }
  if (!constants.empty())
    throw CompileError(fmt::format("{}: there is no override '{}'", source.path.string(), constants.begin()->first));
  return source;
}

// What `entry` names, and what that names in turn. A member's name follows a dot, and a local hides a global.
llvm::SetVector<const Declaration*> reached_from(const File& file, const Declaration& entry) {
  llvm::SetVector<const Declaration*> reached;
  reached.insert(&entry);
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i]->keyword == "struct") continue;
    const Tokens tokens = reached[i]->value;
    std::vector<std::pair<StringRef, int>> locals;
    StringRef declared;
    int depth = 0;
    for (size_t at = 0; at < tokens.size(); ++at) {
      const StringRef token = tokens[at], before = at == 0 ? "" : tokens[at - 1];
      depth += (token == "{") - (token == "}");
      std::erase_if(locals, [&](const auto& local) { return local.second > depth; });
      if (token == ";" && !declared.empty()) locals.emplace_back(std::exchange(declared, ""), depth);
      if (depth == 0 && at + 1 < tokens.size() && tokens[at + 1] == ":")
        locals.emplace_back(token, 0);
      else if (llvm::is_contained({"let", "var", "const"}, before) && (at < 2 || tokens[at - 2] != "("))
        declared = token;
      else if (const Declaration* named = file.find(token);
               named && before != "." && before != "@" && !llvm::is_contained(llvm::make_first_range(locals), token))
        reached.insert(named);
    }
  }
  return reached;
}

TypeInfo buffer_type(const Layout& layout, bool writable) {
  const TypeInfo* type = &layout.type;
  if (layout.open && type->kind == TypeInfo::Kind::record && type->members.size() == 1) type = type->members.data();
  if (type->kind == TypeInfo::Kind::array && (layout.open || type->members[0].size >= layout.alignment))
    return span_type(type->members[0], writable, layout.open ? 0 : type->count);
  if (!layout.open) return span_type(*type, writable, 1);
  // A header, and elements after it, is no one type of C++.
  TypeInfo words = span_type(scalar_type(DType::u32), writable);
  words.untyped = true;
  return words;
}

// An override with no type has that of its value.
ConstantInfo describe_override(const File& file, const Declaration& constant) {
  const StringRef value =
      constant.value.empty()
          ? ""
          : StringRef(constant.value.front().begin(), constant.value.back().end() - constant.value.front().begin());
  DType type = value.contains('.') ? DType::f32 : value.ends_with("u") ? DType::u32 : DType::i32;
  if (!constant.type.empty()) type = layout_of(file, constant.type, constant.name).type.dtype;
  if (value == "true" || value == "false") type = DType::boolean;
  return {constant.name.str(), constant.attributes.contains("id") ? number(file, constant, "id") : UINT32_MAX, type,
          value.str()};
}

Entry read_entry(const File& file, const Declaration& function, const Source& source) {
  Entry entry{.info = {.name = function.name.str(), .where = file.line_of(function.name), .whole_groups = true}};
  KernelInfo& info = entry.info;
  bundle::Image image{
      .backend = Feature::webgpu, .profile = "wgsl", .code = source.text, .entry = info.name, .native = true};
  number(file, function, "workgroup_size");
  for (auto [size, given] : llvm::zip(info.group_size, File::split(function.attributes.at("workgroup_size"))))
    size = file.evaluate(given, function.name);
  if (llvm::is_contained(info.group_size, 0U)) file.fail(function.name, "a workgroup's size may not be 0");

  for (const auto& [name, declaration] : file.declarations())
    if (declaration.keyword == "override") info.constants.push_back(describe_override(file, declaration));

  std::map<std::pair<uint32_t, uint32_t>, const Declaration*> buffers;
  for (const Declaration* used : reached_from(file, function)) {
    const SourceLine where = file.line_of(used->name);
    if (used->keyword == "override" && used->value.empty())
      file.fail(used->name, fmt::format("the override {} has no default, and was given no value", used->name.str()));
    if (used->keyword != "var" || word(*used, 0) == "private") continue;
    if (word(*used, 0).empty())
      throw Unsupported(fmt::format("{}:{}: {}", where.file, where.line, used->name.str()), "textures and samplers",
                        "a buffer", used->type.empty() ? "no type" : used->type.front().str());
    if (word(*used, 0) == "workgroup")
      image.shared_bytes += llvm::alignTo(layout_of(file, used->type, used->name).type.size, 16);
    else if (auto [other, is_new] =
                 buffers.try_emplace({number(file, *used, "group"), number(file, *used, "binding")}, used);
             !is_new)
      file.fail(used->name, fmt::format("{} has the binding of {}", used->name.str(), other->second->name.str()));
  }
  for (const auto& [place, variable] : buffers) {
    const bool uniform = word(*variable, 0) == "uniform";
    const Layout layout = layout_of(file, variable->type, variable->name);
    info.slots.push_back({static_cast<uint32_t>(info.parameters.size()),
                          uniform ? Slot::Kind::uniform : Slot::Kind::storage, place.first, place.second});
    add_parameter(info, variable->name.str(), buffer_type(layout, word(*variable, 1) == "read_write"));
    info.buffers.back().reads = true;
  }
  if (const StringRef* named = llvm::find(file.enabled(), "subgroups"); named != file.enabled().end())
    image.requirements.push_back({Feature::subgroups, file.line_of(*named)});
  entry.native.push_back(std::move(image));
  return entry;
}

}  // namespace
}  // namespace wgsl

Program parse_wgsl(const Source& given, const Options& options, llvm::LLVMContext&, Output& output) {
  const Source source = wgsl::with_overrides(given, options.constants);
  const wgsl::File file(source);
  Program program;
  for (const auto& [name, declaration] : file.declarations())
    if (declaration.keyword == "fn" && declaration.attributes.contains("compute"))
      program.entries.push_back(wgsl::read_entry(file, declaration, source));
  if (program.entries.empty())
    throw CompileError(source.path.string() + ": there is no kernel; mark a function with @compute");
  output.dependencies.push_back(source.path);
  return program;
}

}  // namespace treadle::compiler
