// Continues a text with GPT-2.
#include "gpt2.hpp"
#include "support/program.hpp"
#include "support/tokenizers.hpp"

int main(int argc, char** argv) {
  using treadle::WeightFormat;
  models::Program program("Continues a text with the likeliest tokens", "openai-community/gpt2");
  std::string prompt;
  int count = 40;
  bool quantizes = false;
  program.add("prompt", prompt, "The text to continue");
  program.add("--tokens", count, "The most tokens to add; by default 40");
  program.add("--quantize", quantizes, "Keep the layers' weights in 4 bits");
  return program.run(argc, argv, [&] {
    const models::BytePairs tokenizer(program.json("tokenizer.json"));
    const int32_t end = program.json("config.json").at("eos_token_id");
    const auto model = program.load<models::Gpt2>(quantizes ? WeightFormat::q4_0 : WeightFormat::plain);
    model.generate(tokenizer.encode(prompt), [&](int32_t token) {
      std::cout << std::exchange(prompt, "") << (token == end ? "" : tokenizer.decode(token)) << std::flush;
      return token != end && --count > 0;
    });
    std::cout << '\n';
  });
}
