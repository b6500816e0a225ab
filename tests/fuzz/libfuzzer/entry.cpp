// libFuzzer's way into the target that FUZZ_TARGET names. Its seeds go to the folder that FUZZ_CORPUS names.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "fuzz/target.hpp"

namespace {

void (*read_input)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char *name = std::getenv("FUZZ_TARGET"), *corpus = std::getenv("FUZZ_CORPUS");
  const std::vector<treadle::fuzz::Target> all = treadle::fuzz::all_targets();
  const auto target = std::ranges::find(all, name ? name : "", &treadle::fuzz::Target::name);
  // With no name this lists them.
  if (target == all.end()) {
    for (const treadle::fuzz::Target& known : all) fmt::println("{}", known.name);
    std::exit(name ? 1 : 0);
  }
  read_input = target->read;
  for (size_t i = 0; corpus && i < target->seeds.size(); ++i)
    treadle::write_file(fmt::format("{}/seed{}", corpus, i), target->seeds[i]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) try {
  read_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
} catch (const treadle::Error&) {
  return 0;
}
