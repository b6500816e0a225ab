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

struct Word {
  clang::tok::TokenKind kind;
  /// Empty unless it is a name.
  llvm::StringRef name;
};

struct Macro {
  std::vector<llvm::StringRef> parameters;
  std::vector<Word> body;
  /// The tokens of its expansion, and the copies of each argument in it. Zero and empty until they are counted.
  uint64_t tokens = 0;
  std::vector<uint64_t> copies;
};

uint64_t capped(uint64_t count) { return std::min<uint64_t>(count, INT32_MAX); }

// How many copies of a token are made by the macros whose arguments it is in.
class Copies {
 public:
  void add(clang::tok::TokenKind kind, const Macro* named) {
    if (kind == clang::tok::l_paren) open_.push_back({last_ ? last_->copies : std::vector<uint64_t>{}, 0, count()});
    if (kind == clang::tok::comma && !open_.empty()) ++open_.back().argument;
    if (kind == clang::tok::r_paren && !open_.empty()) open_.pop_back();
    last_ = named;
  }

  uint64_t count() const {
    if (open_.empty()) return 1;
    const auto& [copies, argument, outer] = open_.back();
    return copies.empty() ? outer
                          : capped(outer * std::max<uint64_t>(copies[std::min(argument, copies.size() - 1)], 1));
  }

 private:
  struct Call {
    std::vector<uint64_t> copies;
    size_t argument;
    uint64_t outer;
  };
  std::vector<Call> open_;
  const Macro* last_ = nullptr;
};

// The macros that the file itself defines. Each that uses another, or an argument, twice doubles its tokens.
class Macros {
 public:
  Macro& define(llvm::StringRef name) { return macros_[name] = {}; }

  /// The tokens that `word` becomes.
  uint64_t tokens_of(Word word, Copies& copies, size_t depth = 0) {
    const auto found = macros_.find(word.name);
    Macro* macro = found == macros_.end() || depth > max_call_depth ? nullptr : &found->second;
    if (macro && macro->tokens == 0) measure(*macro, depth);
    copies.add(word.kind, macro);
    return capped(copies.count() * (macro ? macro->tokens : 1));
  }

 private:
  void measure(Macro& macro, size_t depth) {
    macro.tokens = 1;  // within itself it is a plain word
    uint64_t tokens = 1;
    llvm::StringMap<uint64_t> uses;
    Copies copies;
    for (const Word word : macro.body) {
      tokens += tokens_of(word, copies, depth + 1);
      uses[word.name] += copies.count();
    }
    for (const llvm::StringRef parameter : macro.parameters) macro.copies.push_back(capped(uses.lookup(parameter)));
    macro.tokens = capped(tokens);
  }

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
      expanded_ += macros_.tokens_of({token_.getKind(), word()}, copies_) - 1;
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
    if (directive == "define" && !word().empty()) return read_macro(macros_.define(word()));
    while (next()) continue;
  }

  void read_macro(Macro& macro) {
    using namespace clang::tok;
    bool more = next();
    if (more && token_.is(l_paren) && !token_.hasLeadingSpace())
      for (; more && token_.isNot(r_paren); more = next())
        if (token_.isOneOf(raw_identifier, ellipsis))
          macro.parameters.push_back(token_.is(ellipsis) ? "__VA_ARGS__" : word());
    for (; more; more = next()) macro.body.push_back({token_.getKind(), word()});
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
  Copies copies_;
  uint64_t expanded_ = 0;
};

}  // namespace

void check_text(const Source& source) { TextChecker(source).run(); }

}  // namespace treadle::compiler
