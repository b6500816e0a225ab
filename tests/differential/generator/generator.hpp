// Writes random programs that are free of undefined behaviour and of races.
#pragma once

#include <cstdint>
#include <string>

namespace differential {

/// The definition of `void program_SEED(Cells)`. Only a program that has a group uses barriers and workgroup memory.
std::string generate_program(uint64_t seed, bool has_group);

}  // namespace differential
