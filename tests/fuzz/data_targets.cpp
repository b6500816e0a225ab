#include <sys/mman.h>
#include <unistd.h>

#include <treadle/error.hpp>

#include "fuzz/sample.hpp"
#include "fuzz/target.hpp"
#include "models/support/safetensors.hpp"
#include "operands/operand.hpp"
#include "operands/text.hpp"

namespace treadle::fuzz {
namespace {

// The path of a file in memory that holds `bytes` until the next call.
std::string as_file(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "a file is written");
  return "/proc/self/fd/" + std::to_string(file);
}

// Gives the value to each parameter that takes it. Saving that and loading it again must change nothing.
void give(const std::string& value) {
  static const std::vector<tools::Operand> operands = tools::operands_of(sample_interface());
  std::vector<tools::Operand> given;
  for (tools::Operand operand : operands) try {
      operand.parse(value);
      given.push_back(std::move(operand));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): few values suit every parameter
    }
  if (given.empty()) throw Error("no parameter takes it");
  for (tools::Operand& operand : given) {
    const std::string text = operand.text();
    operand.type.untyped = false;
    if (!operand.is_buffer() || operand.shape.size() > 32) continue;
    try {
      operand.parse("@" + as_file(tools::to_npy(operand.array())));
    } catch (const Error& error) {
      require(false, error.what());
    }
    require(operand.text() == text, "a saved buffer loads the same");
  }
}

void read_argument(std::string_view input) {
  // Files have a target of their own, and gigabytes of zeros show nothing.
  const size_t zeros = input.find("zeros:");
  size_t count = 1;
  for (std::string_view extent : tools::split(zeros == input.npos ? "" : input.substr(zeros + 6), 'x'))
    count = tools::product({count, tools::parse_count(extent).value_or(0)});
  if (input.contains('@') || (count > 1000 && count <= size_t{1} << 34)) return;
  give(std::string(input));
}

void read_npy(std::string_view input) {
  tools::parse_npy(input);
  give("@" + as_file(input));
}

void read_safetensors(std::string_view input) try {
  std::cerr.rdbuf(nullptr);  // it would show its progress
  models::Safetensors file(as_file(input), Device(nullptr), DType::f32);
  require(file.values("a.weight", {2, 1}).size() == 2 && file.values("b", {}).size() == 1, "a tensor has its size");
} catch (const std::runtime_error& error) {
  throw Error(error.what());
}

std::string npy(const std::string& description, const std::string& rest, size_t bytes) {
  const std::string header = "{'descr': " + description + ", 'fortran_order': " + rest + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + std::string(bytes, '\1');
}

std::string safetensors() {
  const std::string header = R"({"bert.a.gamma":{"dtype":"F16","shape":[2,1],"data_offsets":[0,4]},)"
                             R"("b":{"dtype":"F32","shape":[],"data_offsets":[4,8]},"__metadata__":{"x":"y"}})";
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + "12345678";
}

}  // namespace

std::vector<Target> data_targets() {
  return {
      {"arguments", read_argument, {"1,-2.5e3, 0x10", "2x2:inf,nan,true,0", "zeros:2x3", "number:u64:5", "f32:1,2,3"}},
      {"npy",
       read_npy,
       {npy("'>i2'", "True, 'shape': (2, 3)", 12), npy("'<c8'", "False, 'shape': ()", 8),
        npy("[(('t', 'tag'), '|b1'), ('', '|V1'), ('w', [('x', '|u1')], (2,))]", "False, 'shape': (2,)", 8)}},
      {"safetensors", read_safetensors, {safetensors()}}};
}

}  // namespace treadle::fuzz
