// generate_programs SEED COUNT FILE: writes a kernel file with the programs of COUNT seeds, from SEED on.
#include <fmt/format.h>

#include <fstream>
#include <string>

#include "generator.hpp"

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "usage: generate_programs SEED COUNT FILE\n");
    return 1;
  }
  const uint64_t first = std::stoull(argv[1]), count = std::stoull(argv[2]);
  std::ofstream file(argv[3]);
  // Random code is full of comparisons that are always true, and the like.
  file << "#pragma clang diagnostic ignored \"-Weverything\"\n"
          "#include \"differential/generator/prelude.hpp\"\n\nusing namespace differential;\n";
  std::string kernels;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    constexpr const char* frames[] = {"plain", "grouped", "unchecked", "grouped"};
    file << '\n' << differential::generate_program(seed, seed % 2 == 1);
    kernels += fmt::format("\n  &{}<program_{}>,", frames[seed % std::size(frames)], seed);
  }
  file << "\nTREADLE_INSTANTIATE(programs, std::array{" << kernels << "});\n"
       << "#ifdef DIFFERENTIAL_BATCH\n"
          "extern const std::span<const HostKernel> batch_programs = programs;\n#endif\n"
       << std::flush;
  if (!file) fmt::print(stderr, "generate_programs: cannot write {}\n", argv[3]);
  return file ? 0 : 1;
}
