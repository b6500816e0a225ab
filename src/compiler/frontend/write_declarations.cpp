// A type in a kernel's signature reaches the host in one of two ways. One from a header is used as it is. One that the
// kernel file defines, or that holds spans, is mirrored in namespace `kernels`: the same data, without the functions.
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/host_layout.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

std::string in_namespace(const Decl& declaration, const std::string& text) {
  std::string path = "kernels::" + namespaces_of(declaration);
  return fmt::format("namespace {} {{\n{}}}\n", path.substr(0, path.size() - 2), text);
}

class Writer {
 public:
  Writer(Sema& sema, Output& output)
      : sema_(sema), ast_(sema.getASTContext()), sources_(sema.getSourceManager()), output_(output) {}

  std::string handle_type(const FunctionDecl& kernel) {
    std::vector<std::string> parameters;
    for (const ParmVarDecl* parameter : kernel.parameters())
      parameters.push_back(spell(parameter->getType().getNonReferenceType()));
    return fmt::format("::treadle::Kernel<{}>", fmt::join(parameters, ", "));
  }

 private:
  // The host's name for `written`, without its qualifiers.
  std::string spell(QualType written) {
    QualType type = written.getCanonicalType().getUnqualifiedType();
    if (const auto* array = ast_.getAsConstantArrayType(type))
      return fmt::format("::std::type_identity_t<{}[{}]>", spell(array->getElementType()), array->getZExtSize());
    if (const auto* arguments = instance_of(type, "std::span"))
      return fmt::format("::treadle::Span<{}>", spell_element(*arguments));
    if (const auto* arguments = instance_of(type, "treadle::mdspan"))
      return fmt::format("::treadle::MdSpan<{}, {}>", spell_element(*arguments), count(*arguments));
    const TagDecl* tag = type->getAsTagDecl();
    if (tag && needs_mirror(type)) {
      if (const auto* arguments = instance_of(type, "std::array"))
        return fmt::format("::std::array<{}, {}>", spell((*arguments)[0].getAsType()), count(*arguments));
      return mirror(*tag, type);
    }
    visit_tags(type, [&](const TagDecl& used) { include_header_of(used); });
    if (asserted_.insert(type.getTypePtr()).second) output_.declarations += assert_layout(ast_, type);
    return host_name(ast_, type);
  }

  std::string spell_element(const TemplateArgumentList& arguments) {
    QualType element = arguments[0].getAsType();
    return (element.isConstQualified() ? "const " : "") + spell(element);
  }

  static uint64_t count(const TemplateArgumentList& arguments) { return arguments[1].getAsIntegral().getZExtValue(); }

  // Calls `visit` with each class and enum that the name of `type` mentions.
  void visit_tags(QualType type, llvm::function_ref<void(const TagDecl&)> visit) const {
    const TagDecl* tag = ast_.getBaseElementType(type)->getAsTagDecl();
    if (!tag) return;
    visit(*tag);
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(tag))
      for (const TemplateArgument& outer : instance->getTemplateArgs().asArray())
        for (const auto& argument : outer.getKind() == TemplateArgument::Pack ? outer.pack_elements() : outer) {
          if (argument.getKind() == TemplateArgument::Type) visit_tags(argument.getAsType(), visit);
          if (argument.getKind() == TemplateArgument::Integral) visit_tags(argument.getIntegralType(), visit);
        }
  }

  bool needs_mirror(QualType type) const {
    bool local = false;
    visit_tags(type, [&](const TagDecl& tag) {
      local |= sources_.isInMainFile(sources_.getExpansionLoc(tag.getLocation())) || !tag.hasNameForLinkage();
    });
    return local || holds_spans(reflect(ast_, type));
  }

  // Includes the header through which the kernel file reached the declaration, since an inner one may not stand alone.
  // The header is named as the kernel file did if it is a system one: the host's standard library may be another.
  void include_header_of(const TagDecl& tag) {
    FileID file = sources_.getFileID(sources_.getExpansionLoc(tag.getLocation()));
    auto is_system = [&](FileID id) { return sources_.isInSystemHeader(sources_.getLocForStartOfFile(id)); };
    while (is_system(file) && is_system(sources_.getFileID(sources_.getIncludeLoc(file))))
      file = sources_.getFileID(sources_.getIncludeLoc(file));
    StringRef written = sources_.getCharacterData(sources_.getIncludeLoc(file));
    std::string line =
        written.starts_with("<")
            ? fmt::format("#include {}>\n", written.split('>').first.str())
            : fmt::format(
                  "#include \"{}\"\n",
                  std::filesystem::absolute(sources_.getFilename(sources_.getLocForStartOfFile(file)).str()).string());
    if (included_.insert(line).second) output_.includes += line;
  }

  std::string mirror(const TagDecl& tag, QualType type) {
    if (auto known = mirrors_.find(&tag); known != mirrors_.end()) return known->second;
    std::string name = mirror_name(tag);
    while (!names_.insert(namespaces_of(tag) + name).second) name += "_too";
    std::string text =
        isa<EnumDecl>(tag) ? enumeration(cast<EnumDecl>(tag), name) : record(cast<CXXRecordDecl>(tag), type, name);
    if (const auto* record = dyn_cast<CXXRecordDecl>(&tag)) text += assert_bit_fields(*record);
    text = in_namespace(tag, text);
    // Two kernel files that share a type each mirror it, and a program may include both headers.
    output_.declarations += fmt::format("#ifndef TREADLE_TYPE_{0:X}\n#define TREADLE_TYPE_{0:X}\n{1}#endif\n\n",
                                        llvm::xxh3_64bits(text), text);
    return mirrors_[&tag] = "::kernels::" + namespaces_of(tag) + name;
  }

  // `Outer::Inner<float, 3>` becomes `Outer_Inner_float_3`.
  std::string mirror_name(const TagDecl& tag) const {
    std::string written;
    llvm::raw_string_ostream stream(written);
    if (const auto* outer = dyn_cast<TagDecl>(tag.getDeclContext())) stream << mirror_name(*outer) << " ";
    if (const TypedefNameDecl* alias = tag.getTypedefNameForAnonDecl())
      stream << alias->getName();
    else if (tag.getIdentifier())
      tag.getNameForDiagnostic(stream, ast_.getPrintingPolicy(), false);
    else
      stream << "unnamed " << sources_.getFileOffset(sources_.getExpansionLoc(tag.getLocation()));
    SmallVector<StringRef> words;
    written = llvm::join(llvm::split(written, '-'), " minus ");
    std::ranges::replace_if(written, [](char byte) { return llvm::isPunct(byte) && byte != '_'; }, ' ');
    llvm::SplitString(written, words);
    return llvm::join(words, "_");
  }

  std::string enumeration(const EnumDecl& tag, const std::string& name) {
    std::string text =
        fmt::format("enum {}{} : {} {{\n", tag.isScoped() ? "class " : "", name, spell(tag.getIntegerType()));
    for (const EnumConstantDecl* constant : tag.enumerators())
      text += fmt::format("  {} = {}{},\n", constant->getNameAsString(), llvm::toString(constant->getInitVal(), 10),
                          constant->getInitVal().isUnsigned() ? "U" : "");
    return text + "};\n";
  }

  std::string members(const CXXRecordDecl& tag, bool initialize) {
    std::string text;
    for (FieldDecl* field : tag.fields()) {
      if (field->isAnonymousStructOrUnion()) {
        const CXXRecordDecl& inner = *field->getType()->getAsCXXRecordDecl();
        text += fmt::format("  {} {{\n{}  }};\n", inner.isUnion() ? "union" : "struct", members(inner, false));
        continue;
      }
      std::string type = spell(field->getType());
      text += field->hasAttr<NoUniqueAddressAttr>() ? "  [[no_unique_address]] " : "  ";
      if (field->getMaxAlignment()) text += fmt::format("alignas({}) ", field->getMaxAlignment() / 8);
      text += type + " " + field->getNameAsString();
      if (field->isBitField()) text += fmt::format(" : {}", field->getBitWidthValue());
      if (field->hasInClassInitializer())
        text += " = " + default_value(sema_, *field, spell(ast_.getBaseElementType(field->getType())));
      else if (initialize && !tag.isUnion() && !field->isUnnamedBitField())
        text += "{}";
      text += ";\n";
    }
    return text;
  }

  // The host sends a struct with spans a member at a time.
  void check_names(const CXXRecordDecl& tag, const treadle::TypeInfo& layout) const {
    std::set<std::string> names;
    for (const auto& member : layout.members)
      if (member.name.empty() || !names.insert(member.name).second)
        report(ast_, tag.getLocation(),
               member.name.empty() ? "an argument that holds a span needs a name for each union or struct in it"
                                   : "an argument that holds a span cannot have two members named " + member.name);
  }

  std::string record(const CXXRecordDecl& tag, QualType type, const std::string& name) {
    treadle::TypeInfo layout = reflect(ast_, type);
    std::vector<std::string> bases;
    for (const CXXBaseSpecifier& base : tag.bases()) bases.push_back(spell(base.getType()));
    const auto head = [&](const std::string& alignment) {
      return fmt::format("{} {}{}{}{} {{\n", tag.isUnion() ? "union" : "struct", alignment, name,
                         bases.empty() ? "" : " : ", fmt::join(bases, ", "));
    };
    std::string body = members(tag, true);
    if (holds_spans(layout)) {
      check_names(tag, layout);
      body += fmt::format(
          "  static constexpr ::std::size_t treadle_size = {};\n  void treadle_visit(auto&& visit) const {{\n",
          layout.size);
      for (const auto& member : layout.members)
        body += fmt::format("    visit({}, this->{});\n", member.offset, member.name);
      return head("") + body + "  }\n};\n";
    }
    std::string text = head(fmt::format("alignas({}) ", layout.alignment)) + body + "};\n";
    if (tag.hasAttr<PackedAttr>() || tag.hasAttr<MaxFieldAlignmentAttr>()) {
      const auto* limit = tag.getAttr<MaxFieldAlignmentAttr>();
      text = fmt::format("#pragma pack(push, {})\n{}#pragma pack(pop)\n", limit ? limit->getAlignment() / 8 : 1, text);
    }
    return text + fmt::format("static_assert(sizeof({}) == {}, \"the host lays this type out unlike the kernel\");\n",
                              name, layout.size);
  }

  Sema& sema_;
  const ASTContext& ast_;
  const SourceManager& sources_;
  Output& output_;
  std::map<const TagDecl*, std::string> mirrors_;
  std::set<std::string> included_, names_;
  std::set<const clang::Type*> asserted_;
};

}  // namespace

void write_declarations(Sema& sema, const std::vector<Handle>& handles, const Options& options, Output& output) {
  Writer writer(sema, output);
  size_t index = 0;
  for (const Handle& handle : handles) {
    std::string type;
    std::vector<std::string> values;
    for (const FunctionDecl* kernel : handle.kernels) {
      if (kernel) type = writer.handle_type(*kernel);
      values.push_back(kernel ? fmt::format("{{{}, {}}}", options.module_symbol, index++) : "{}");
    }
    std::string name = handle.declaration->getNameAsString();
    output.declarations += in_namespace(
        *handle.declaration, handle.is_array ? fmt::format("constexpr ::std::array<{}, {}> {}{{{{{}}}}};\n", type,
                                                           values.size(), name, fmt::join(values, ", "))
                                             : fmt::format("constexpr {} {}{};\n", type, name, values[0]));
  }
}

}  // namespace treadle::compiler
