#include "tokenizers.hpp"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/regex.h>

#include <stdexcept>

namespace models {
namespace {

using icu::UnicodeString;

void check(UErrorCode status) {
  if (U_FAILURE(status)) throw std::runtime_error(std::string("cannot split the text: ") + u_errorName(status));
}

std::vector<std::string> matches(const UnicodeString& pattern, const UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  icu::RegexMatcher matcher(pattern, text, 0, status);
  std::vector<std::string> found;
  while (matcher.find(status)) matcher.group(status).toUTF8String(found.emplace_back());
  return check(status), found;
}

UnicodeString without(const UnicodeString& pattern, const UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  UnicodeString rest = icu::RegexMatcher(pattern, text, 0, status).replaceAll({}, status);
  return check(status), rest;
}

// In lower case, with no accents.
UnicodeString folded(const UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* decomposer = icu::Normalizer2::getNFDInstance(status);
  check(status);
  return without(uR"(\p{Mn})", decomposer->normalize(text, status)).toLower(icu::Locale::getRoot());
}

// The vocabulary spells the bytes that are not visible in Latin-1 as the characters from 256 on.
std::unordered_map<char16_t, char> bytes_by_letter() {
  std::unordered_map<char16_t, char> bytes;
  for (int byte = 0, next = 256; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    bytes[static_cast<char16_t>(visible ? byte : next++)] = static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

WordPieces::WordPieces(const nlohmann::json& tokenizer)
    : ids_(tokenizer.at("model").at("vocab")), folds_case_(tokenizer.at("normalizer").at("lowercase")) {}

Tokens WordPieces::encode(const std::string& text) const {
  // Each mark of punctuation and each Chinese character is a word.
  const UnicodeString alone =
      uR"(\p{P}\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e\x{3400}-\x{4dbf}\x{4e00}-\x{9fff})"
      uR"(\x{f900}-\x{faff}\x{20000}-\x{2ceaf}\x{2f800}-\x{2fa1f})";
  const UnicodeString clean = without(uR"([[\p{C}\x{fffd}]--[\t\n\r]])", UnicodeString::fromUTF8(text));
  Tokens tokens{ids_.at("[CLS]")};
  for (const std::string& word : matches("[" + alone + "]|[^\\s" + alone + "]+", folds_case_ ? folded(clean) : clean))
    std::ranges::copy(pieces_of(word), std::back_inserter(tokens));
  tokens.push_back(ids_.at("[SEP]"));
  return tokens;
}

// The longest piece first.
Tokens WordPieces::pieces_of(const std::string& word) const {
  constexpr int32_t max_letters = 100;
  if (UnicodeString::fromUTF8(word).countChar32() > max_letters) return {ids_.at("[UNK]")};
  Tokens pieces;
  for (size_t start = 0, end = word.size(); start < word.size();) {
    if (end == start) return {ids_.at("[UNK]")};
    if (auto piece = ids_.find((start > 0 ? "##" : "") + word.substr(start, end - start)); piece != ids_.end()) {
      pieces.push_back(piece->second);
      start = std::exchange(end, word.size());
    } else {
      --end;
    }
  }
  return pieces;
}

BytePairs::BytePairs(const nlohmann::json& tokenizer) : bytes_(tokenizer.at("model").at("vocab").size()) {
  const auto bytes = bytes_by_letter();
  for (const auto& entry : tokenizer.at("model").at("vocab").items()) {
    std::string& token = bytes_.at(entry.value());
    for (char16_t letter : UnicodeString::fromUTF8(entry.key())) token += bytes.at(letter);
    ids_[token] = entry.value();
  }
}

// Tokens are numbered in the order of their merges, so the pair that makes the lowest goes first.
Tokens BytePairs::encode(const std::string& text) const {
  const UnicodeString words = uR"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  Tokens tokens;
  for (const std::string& word : matches(words, UnicodeString::fromUTF8(text))) {
    const size_t first = tokens.size();
    for (char byte : word) tokens.push_back(ids_.at({byte}));
    for (;;) {
      std::pair<int32_t, ptrdiff_t> best{INT32_MAX, 0};
      for (size_t i = first; i + 1 < tokens.size(); ++i)
        if (auto merged = ids_.find(decode(tokens[i]) + decode(tokens[i + 1])); merged != ids_.end())
          best = std::min<decltype(best)>(best, {merged->second, i});
      if (best.first == INT32_MAX) break;
      *tokens.erase(tokens.begin() + best.second) = best.first;
    }
  }
  return tokens;
}

}  // namespace models
