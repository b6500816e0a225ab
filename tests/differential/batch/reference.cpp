// Linked with the host's build of a batch, this prints the digest of each program's result.
#include <iostream>

#include "differential/batch/digest.hpp"
#include "differential/host/host.hpp"
#include "differential/program.hpp"

using namespace differential;

extern const std::span<const HostKernel> batch_programs;

int main() {
  const Memory start;
  for (const HostKernel program : batch_programs) {
    Memory memory = start;
    treadle::test::run_on_host({group_count, group_size}, [&] { memory.call(program); });
    std::cout << digest_of(memory) << '\n';
  }
}
