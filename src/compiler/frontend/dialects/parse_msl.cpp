// MSL is read as C++ for the host, with its keywords and attributes as macros.
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/dialects/dialects.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

// Sees each token before the next is read.
class Watcher {
 public:
  explicit Watcher(Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void operator()(const Token& token) {
    if (attributes_.empty()) {
      if (preprocessor_.getSourceManager().isInSystemHeader(
              preprocessor_.getSourceManager().getExpansionLoc(token.getLocation())))
        return;
      leave_prelude();
    }
    if (token.is(previous_) && token.is(in_brackets_ ? tok::r_square : tok::l_square))
      swap_meanings(token.getLocation());
    previous_ = token.getKind();
    refuse_shared_alias(token);
  }

 private:
  // A name, and its meaning on the other side of the brackets, or null if it has none there.
  struct Attribute {
    IdentifierInfo* name;
    MacroInfo* other;
  };

  void leave_prelude() {
    // In MSL `0.1` is a float. Our maths library needs it to be a double.
    const_cast<LangOptions&>(preprocessor_.getLangOpts()).SinglePrecisionConstants = true;
    for (const IdentifierInfo* macro : llvm::to_vector(llvm::make_first_range(preprocessor_.macros())))
      if (StringRef name = macro->getName(); name.consume_front("TREADLE_MSL_"))
        attributes_.push_back({preprocessor_.getIdentifierInfo(name), preprocessor_.getMacroInfo(macro)});
  }

  // `threadgroup` is both a keyword and an attribute, and `thread_position_in_grid` is often a parameter's name too.
  void swap_meanings(SourceLocation where) {
    in_brackets_ = !in_brackets_;
    for (auto& [name, other] : attributes_)
      if (MacroInfo* meaning = std::exchange(other, preprocessor_.getMacroInfo(name)))
        preprocessor_.appendDefMacroDirective(name, meaning, where);
      else
        preprocessor_.appendMacroDirective(name,
                                           new (preprocessor_.getPreprocessorAllocator()) UndefMacroDirective(where));
  }

  // An alias would drop the attribute, and give each thread its own copy of what the group must share.
  void refuse_shared_alias(const Token& token) {
    if (token.isOneOf(tok::kw_typedef, tok::kw_using)) in_alias_ = true;
    if (token.is(tok::string_literal) && preprocessor_.getSpelling(token) == R"("treadle.shared")")
      shared_ = token.getLocation();
    if (token.isOneOf(tok::star, tok::amp) && brackets_ == 0) shared_ = {};
    brackets_ += token.is(tok::l_square) - token.is(tok::r_square);
    if (!token.isOneOf(tok::semi, tok::l_brace)) return;
    if (DiagnosticsEngine& diagnostics = preprocessor_.getDiagnostics(); in_alias_ && shared_.isValid())
      diagnostics.Report(shared_, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0"))
          << "an alias cannot carry 'threadgroup'; write it on the variable";
    in_alias_ = false;
    shared_ = {};
  }

  Preprocessor& preprocessor_;
  std::vector<Attribute> attributes_;
  tok::TokenKind previous_ = tok::unknown;
  bool in_brackets_ = false;
  // Of the current statement: whether it makes an alias, its `threadgroup` that no pointer follows, and its open `[`.
  bool in_alias_ = false;
  SourceLocation shared_;
  int brackets_ = 0;
};

}  // namespace

Program parse_msl(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  ClangJob job{.flags = {"-x", "c++", "-std=c++23", "-fdeclspec", "-fsigned-char", "-Xclang",
                         "-ffloat16-excess-precision=none", "-DTREADLE_MSL", "-D__METAL_VERSION__=300", "-include",
                         "treadle/dialects/metal.hpp", "-Werror=unknown-attributes", "-Wno-ignored-attributes",
                         "-Wno-duplicate-decl-specifier", "-Wno-c++11-narrowing", "-Wno-unknown-pragmas",
                         "-Wno-deprecated"}};
  for (const char* name : {"stdlib", "atomic", "common", "compute", "geometric", "integer", "math", "matrix",
                           "relational", "simdgroup", "limits", "types"})
    job.headers[std::string("metal_") + name] = "";
  job.headers["simd/simd.h"] = "";
  job.starting = [](Preprocessor& preprocessor) { preprocessor.setTokenWatcher(Watcher(preprocessor)); };
  return dialects::parse(source, options, job, context, output);
}

}  // namespace treadle::compiler
