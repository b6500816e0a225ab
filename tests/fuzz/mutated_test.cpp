// Whatever is done to an input, its parser reads it or refuses it with an `Error`.
#include <gtest/gtest.h>

#include <random>

#include <treadle/error.hpp>

#include "fuzz/target.hpp"

namespace treadle::fuzz {
namespace {

constexpr int trials = 1000;

void mutate(std::string& input, std::mt19937& random) {
  const size_t at = random() % input.size(), length = 1 + random() % 8;
  switch (random() % 6) {
    case 0: input[at] = static_cast<char>(random()); break;
    case 1: input[at] += random() % 2 ? 1 : -1; break;
    case 2:
      input.replace(at, length, length,
                    "\0\xff"
                    "9"[random() % 3]);
      break;
    case 3: input.replace(at, length, input.substr(random() % input.size(), length)); break;
    case 4: input.insert(at, input.substr(random() % input.size(), length)); break;
    default: input.erase(at, random() % 4 == 0 ? input.npos : length);
  }
}

TEST(Parsers, ReadOrRefuseMutatedInputs) {
  for (const Target& target : all_targets()) {
    SCOPED_TRACE(target.name);
    ASSERT_FALSE(target.seeds.empty());
    for (const std::string& seed : target.seeds) EXPECT_NO_THROW(target.read(seed));
    std::mt19937 random(1);
    for (int trial = 0; trial < trials; ++trial) {
      std::string input = target.seeds[trial % target.seeds.size()];
      for (int changes = 1 + trial % 3; changes > 0 && !input.empty(); --changes) mutate(input, random);
      try {
        target.read(input);
      } catch (const Error& error) {
        EXPECT_STRNE(error.what(), "");
      } catch (const std::exception& fault) {
        ADD_FAILURE() << fault.what() << " for " << testing::PrintToString(input);
      }
    }
  }
}

}  // namespace
}  // namespace treadle::fuzz
