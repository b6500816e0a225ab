// Compares sentences by their embeddings.
#include <iomanip>
#include <numeric>

#include "bert.hpp"
#include "support/program.hpp"
#include "support/tokenizers.hpp"

int main(int argc, char** argv) {
  models::Program program("Says how like the first text each text is", "sentence-transformers/all-MiniLM-L6-v2");
  std::vector<std::string> texts;
  bool vectors = false;
  program.add("text", texts, "The texts to compare");
  program.add("--vectors", vectors, "Print each embedding, as a line of JSON");
  return program.run(argc, argv, [&] {
    const models::WordPieces tokenizer(program.json("tokenizer.json"));
    const auto model = program.load<models::Bert>();
    std::vector<float> first;
    for (const std::string& text : texts) {
      const std::vector<float> embedding = model.embed(tokenizer.encode(text));
      if (first.empty()) first = embedding;
      const double cosine = std::inner_product(first.begin(), first.end(), embedding.begin(), 0.0);
      if (vectors)
        std::cout << nlohmann::json(embedding) << '\n';
      else
        std::cout << std::fixed << std::setprecision(3) << std::setw(6) << cosine << "  " << text << '\n';
    }
  });
}
