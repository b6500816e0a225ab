#include "operands/literal.hpp"

#include <treadle/error.hpp>

#include "operands/text.hpp"

namespace treadle::tools {
namespace {

// Python's own parser takes no more.
constexpr int max_depth = 200;

std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

Literal take_literal(std::string_view& text, int depth) {
  constexpr std::string_view opening = "([{", closing = ")]}", blanks = " \t\r\n,:";
  const auto refuse = [] { throw Error("its header is damaged"); };
  if (text.empty() || depth > max_depth) refuse();
  if (const size_t bracket = opening.find(text[0]); bracket != opening.npos) {
    Literal sequence{Literal::Kind::sequence};
    take(text, 1);
    while (take(text, text.find_first_not_of(blanks)), !consume(text, closing.substr(bracket, 1)))
      sequence.items.push_back(take_literal(text, depth + 1));
    return sequence;
  }
  if (text[0] == '\'' || text[0] == '"') {
    size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size()) refuse();
    return {Literal::Kind::string, take(text, end + 1).substr(1, end - 1)};
  }
  const std::string_view word = take(text, text.find_first_of(" \t\r\n,:)]}"));
  if (word.empty()) refuse();
  return {Literal::Kind::word, word};
}

}  // namespace

Literal parse_literal(std::string_view text) { return take_literal(text, 0); }

}  // namespace treadle::tools
