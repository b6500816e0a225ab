// From text to tokens, as BERT and GPT-2 do it. Each takes the contents of a tokenizer.json.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace models {

using Tokens = std::vector<int32_t>;

/// BERT's WordPiece.
class WordPieces {
 public:
  explicit WordPieces(const nlohmann::json& tokenizer);
  /// [CLS], the pieces of each word, and [SEP].
  Tokens encode(const std::string& text) const;

 private:
  Tokens pieces_of(const std::string& word) const;

  std::unordered_map<std::string, int32_t> ids_;
  bool folds_case_;
};

/// GPT-2's byte-pair encoding.
class BytePairs {
 public:
  explicit BytePairs(const nlohmann::json& tokenizer);
  Tokens encode(const std::string& text) const;
  /// A token's bytes, which may be part of a character.
  const std::string& decode(int32_t token) const { return bytes_.at(token); }

 private:
  std::unordered_map<std::string, int32_t> ids_;
  std::vector<std::string> bytes_;
};

}  // namespace models
