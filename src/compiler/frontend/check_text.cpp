// Clang, glslang and Slang all recurse as a source nests, and expand macros for as long as memory lasts.
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <treadle/error.hpp>

#include "compiler/frontend/frontend.hpp"
#include "compiler/limits.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler {
namespace {

// The brackets that are open, and the operators since the last separator in each.
class Nesting {
 public:
  void add(clang::tok::TokenKind kind) {
    using namespace clang::tok;
    if (llvm::is_contained({l_paren, l_square, l_brace}, kind)) {
      starts_.push_back(operators_);
    } else if (llvm::is_contained({r_paren, r_square, r_brace}, kind) && !starts_.empty()) {
      operators_ = starts_.pop_back_val();
      if (kind == r_brace) add(semi);
    } else if (kind == semi || kind == comma) {
      operators_ = starts_.empty() ? 0 : starts_.back();
    } else if (getPunctuatorSpelling(kind) && kind != coloncolon) {
      ++operators_;
    }
  }

  size_t depth() const { return starts_.size(); }
  size_t operators() const { return operators_; }

 private:
  llvm::SmallVector<size_t> starts_;
  size_t operators_ = 0;
};

// The macros that the file itself defines. Each that uses another twice doubles its tokens.
class Macros {
 public:
  std::vector<llvm::StringRef>& define(llvm::StringRef name) { return (macros_[name] = {}).body; }

  uint64_t tokens_of(llvm::StringRef word, size_t depth = 0) {
    const auto found = macros_.find(word);
    if (found == macros_.end() || depth > max_call_depth) return 1;
    Macro& macro = found->second;
    if (macro.tokens != 0) return macro.tokens;
    macro.tokens = 1;  // within itself it is a plain word
    uint64_t tokens = 1;
    for (llvm::StringRef part : macro.body) tokens += tokens_of(part, depth + 1);
    return macro.tokens = std::min<uint64_t>(tokens, UINT32_MAX);
  }

 private:
  struct Macro {
    std::vector<llvm::StringRef> body;
    uint64_t tokens = 0;
  };
  llvm::StringMap<Macro> macros_;
};

class TextChecker {
 public:
  explicit TextChecker(const Source& source)
      : source_(source),
        lexer_({}, rules_, source.text.c_str(), source.text.c_str(), source.text.c_str() + source.text.size()) {}

  void run() {
    for (next(); token_.isNot(clang::tok::eof);) {
      if (token_.is(clang::tok::hash) && token_.isAtStartOfLine()) {
        read_directive();
        continue;
      }
      nesting_.add(token_.getKind());
      if (nesting_.depth() > max_nesting) refuse(fmt::format("brackets nest more than {} deep", max_nesting));
      if (nesting_.operators() > max_operators)
        refuse(fmt::format("an expression has more than {} operators; split it into statements", max_operators));
      expanded_ += macros_.tokens_of(word()) - 1;
      if (expanded_ > max_macro_tokens) refuse(fmt::format("macros expand to more than {} tokens", max_macro_tokens));
      next();
    }
  }

 private:
  static clang::LangOptions make_rules() {
    clang::LangOptions rules;
    rules.CPlusPlus = rules.CPlusPlus11 = rules.CPlusPlus14 = rules.LineComment = rules.RawStringLiterals = true;
    return rules;
  }

  // Returns whether the new token is on the same line.
  bool next() {
    lexer_.LexFromRawLexer(token_);
    return token_.isNot(clang::tok::eof) && !token_.isAtStartOfLine();
  }

  llvm::StringRef word() const { return token_.is(clang::tok::raw_identifier) ? token_.getRawIdentifier() : ""; }

  void read_directive() {
    if (!next()) return;
    const llvm::StringRef directive = word();
    // Each arm of an `#if` starts within the same brackets.
    if (directive.starts_with("if")) conditions_.push_back(nesting_);
    if (directive.starts_with("el") && !conditions_.empty()) nesting_ = conditions_.back();
    if (directive == "endif" && !conditions_.empty()) conditions_.pop_back();
    if (conditions_.size() > max_nesting) refuse(fmt::format("conditions nest more than {} deep", max_nesting));
    if (!next()) return;
    std::vector<llvm::StringRef>* body = directive == "define" && !word().empty() ? &macros_.define(word()) : nullptr;
    while (next())
      if (body) body->push_back(word());
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw CompileError(fmt::format("{}:{}: error: {}", source_.path.string(),
                                   line_at(source_.text, lexer_.getBufferLocation()), problem));
  }

  const Source& source_;
  const clang::LangOptions rules_ = make_rules();
  clang::Lexer lexer_;
  clang::Token token_{};
  Nesting nesting_;
  std::vector<Nesting> conditions_;
  Macros macros_;
  uint64_t expanded_ = 0;
};

}  // namespace

void check_text(const Source& source) { TextChecker(source).run(); }

}  // namespace treadle::compiler
