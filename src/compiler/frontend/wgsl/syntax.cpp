#include "compiler/frontend/wgsl/syntax.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <treadle/error.hpp>

#include "compiler/limits.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler::wgsl {
namespace {

using llvm::StringRef;

bool is_letter(char byte) { return llvm::isAlnum(byte) || byte == '_' || !llvm::isASCII(byte); }

// Block comments nest.
StringRef skip_blanks(StringRef rest) {
  for (int depth = 0; !rest.empty();) {
    if (rest.consume_front("/*"))
      ++depth;
    else if (depth > 0 && rest.consume_front("*/"))
      --depth;
    else if (depth > 0 || llvm::isSpace(rest.front()))
      rest = rest.drop_front();
    else if (rest.starts_with("//"))
      rest = rest.drop_until([](char byte) { return byte == '\n' || byte == '\r'; });
    else
      break;
  }
  return rest;
}

bool accept(Tokens& rest, StringRef token) {
  const bool found = !rest.empty() && rest.front() == token;
  rest = rest.drop_front(found);
  return found;
}

// Takes what comes before the first of `ends` that is in no brackets. Angles count only outside round brackets, and
// only if asked: elsewhere they may be operators.
Tokens take_until(Tokens& rest, StringRef ends, bool angles) {
  int round = 0, angle = 0;
  const Tokens taken = rest.take_while([&](StringRef token) {
    if (round == 0 && angle <= 0 && token.size() == 1 && ends.contains(token)) return false;
    round += (token == "(" || token == "{") - (token == ")" || token == "}");
    if (angles && round == 0) angle += (token == "<") - (token == ">");
    return true;
  });
  rest = rest.drop_front(taken.size());
  return taken;
}

}  // namespace

File::File(const Source& source) : source_(source) {
  for (StringRef rest = source.text; !(rest = skip_blanks(rest)).empty(); rest = rest.drop_front(tokens_.back().size()))
    tokens_.push_back(is_letter(rest.front()) ? rest.take_while(is_letter)
                                              : rest.take_front(rest.starts_with("<<") ? 2 : 1));
  for (Tokens rest = tokens_; !rest.empty();) {
    if (accept(rest, ";")) continue;
    if (llvm::is_contained({"enable", "requires", "diagnostic", "const_assert"}, rest.front())) {
      const Tokens directive = rest.take_until([](StringRef token) { return token == ";"; });
      if (directive.front() == "enable") llvm::append_range(enabled_, directive);
      rest = rest.drop_front(directive.size());
      continue;
    }
    const Declaration declaration = read_declaration(rest, false);
    if (!declarations_.insert({declaration.name, declaration}).second)
      fail(declaration.name, fmt::format("'{}' is declared twice", declaration.name.str()));
  }
}

Tokens File::take_brackets(Tokens& rest) const {
  const StringRef opening = rest.consume_front(), closing = opening == "(" ? ")" : opening == "{" ? "}" : ">";
  const Tokens inside = take_until(rest, closing, false);
  if (!accept(rest, closing)) fail(opening, fmt::format("this '{}' is never closed", opening.str()));
  return inside;
}

Declaration File::read_declaration(Tokens& rest, bool is_member) const {
  const StringRef first = rest.front();
  const auto next_is = [&](StringRef token) { return !rest.empty() && rest.front() == token; };
  const auto name = [&] {
    if (rest.empty() || !is_letter(rest.front().front())) fail(rest.empty() ? first : rest.front(), "expected a name");
    return rest.consume_front();
  };
  Declaration declaration;
  while (accept(rest, "@"))
    if (Tokens& arguments = declaration.attributes[name()]; next_is("(")) arguments = take_brackets(rest);
  if (!is_member) declaration.keyword = name();
  if (!is_member && !llvm::is_contained({"alias", "const", "override", "var", "struct", "fn"}, declaration.keyword))
    fail(declaration.keyword, fmt::format("expected a declaration, not '{}'", declaration.keyword.str()));
  if (declaration.keyword == "var" && next_is("<")) declaration.space = split(take_brackets(rest));
  declaration.name = name();

  if (declaration.keyword == "fn" || declaration.keyword == "struct") {
    const Tokens head = take_until(rest, "{", false);
    if (rest.empty()) fail(declaration.name, "expected a body");
    const Tokens body = take_brackets(rest);
    declaration.value = declaration.keyword == "fn" ? Tokens(head.begin(), body.end()) : body;
    return declaration;
  }
  if (accept(rest, ":")) declaration.type = take_until(rest, "=;", false);
  if (accept(rest, "=")) declaration.value = take_until(rest, ";", false);
  if (!is_member && !accept(rest, ";")) fail(declaration.name, "expected a ';' after this declaration");
  return declaration;
}

const Declaration* File::find(StringRef name) const {
  const auto found = declarations_.find(name);
  return found == declarations_.end() ? nullptr : &found->second;
}

std::vector<Tokens> File::split(Tokens list) {
  std::vector<Tokens> parts;
  for (; !list.empty(); accept(list, ",")) parts.push_back(take_until(list, ",", true));
  return parts;
}

std::vector<Declaration> File::members(const Declaration& record) const {
  std::vector<Declaration> all;
  for (Tokens member : split(record.value)) {
    if (member.empty()) fail(record.name, "expected a member");
    all.push_back(read_declaration(member, true));
  }
  return all;
}

int64_t File::take_expression(Tokens& rest, StringRef near, size_t level, unsigned depth) const {
  const auto refuse = [&] { fail(near, "expected a whole number under 2^31 that is known at compile time"); };
  if (rest.empty() || depth > max_depth) refuse();
  const auto whole = [&](Tokens inner) {
    const int64_t value = take_expression(inner, near, 0, depth + 1);
    if (!inner.empty()) refuse();
    return value;
  };
  int64_t value = 0;
  if (constexpr StringRef levels[] = {"<<", "+-", "*/%"}; level < std::size(levels)) {
    for (value = take_expression(rest, near, level + 1, depth);
         !rest.empty() && rest.front() != "<" && levels[level].contains(rest.front());) {
      const StringRef sign = rest.consume_front();
      const int64_t right = take_expression(rest, near, level + 1, depth);
      if (sign == "<<" ? right > 30 : right == 0 && (sign == "/" || sign == "%")) refuse();
      value = sign == "+"   ? value + right
              : sign == "-" ? value - right
              : sign == "*" ? value * right
              : sign == "/" ? value / right
              : sign == "%" ? value % right
                            : value << right;
      if (!llvm::isUInt<31>(value)) refuse();
    }
    return value;
  }
  if (!accept(rest, "u32")) accept(rest, "i32");
  if (!rest.empty() && rest.front() == "(") return whole(take_brackets(rest));
  const StringRef token = rest.empty() ? "" : rest.consume_front();
  spend(near);
  if (const Declaration* constant = find(token)) return whole(constant->value);
  if (token.rtrim("iu").getAsInteger(0, value) || !llvm::isUInt<31>(value)) refuse();
  return value;
}

uint32_t File::evaluate(Tokens expression, StringRef near) const {
  const int64_t value = take_expression(expression, near, 0, 0);
  if (!expression.empty() && expression.front() != ",")
    fail(near, "this expression is beyond what reflection can work out");
  return value;
}

void File::spend(StringRef near) const {
  if (++steps_ > max_type_parts + tokens_.size())
    fail(near, fmt::format("the types and constants here have more than {} parts in all", max_type_parts));
}

SourceLine File::line_of(StringRef token) const {
  return {source_.path.string(), line_at(source_.text, token.begin())};
}

void File::fail(StringRef token, const std::string& problem) const {
  throw CompileError(fmt::format("{}:{}: error: {}", source_.path.string(), line_of(token).line, problem));
}

}  // namespace treadle::compiler::wgsl
