#include <algorithm>
#include <stdexcept>

#include <treadle/error.hpp>

#include "bundle/record.hpp"
#include "bundle/relative.hpp"
#include "bundle/wgsl.hpp"
#include "fuzz/sample.hpp"
#include "fuzz/target.hpp"
#include "operands/operand.hpp"

namespace treadle::fuzz {
namespace {

constexpr const char* generated_wgsl =
    "fn main() { buffer64_store4(v40, buffer80_load2(v41)); buffer96_atomicSwap(v40, buffer96_load1(0u), 1u); }";

// The layers behind the checksums throw any exception, which `bundle::Reader` turns into an `Error`.
auto as_reader(auto decode) try { return decode(); } catch (const std::exception& error) {
  throw Error(error.what());
}

bool is_small(const TypeInfo& type) { return type.size <= 4096 && std::ranges::all_of(type.members, is_small); }

void read_frames(std::string_view input) {
  const bundle::Reader reader(input, "bundle");
  for (size_t i = 0; i < reader.names().size(); ++i) reader.read(i);
}

// The command line trusts the layouts that a record gives.
void read_record(std::string_view input) {
  const bundle::Kernel kernel = as_reader([&] { return bundle::decode_kernel(input); });
  require(bundle::decode_kernel(bundle::encode(kernel)) == kernel, "a kernel survives");
  bundle::describe(kernel);
  if (!std::ranges::all_of(kernel.info.parameters, is_small)) return;
  for (tools::Operand& operand : tools::operands_of(kernel.info)) {
    operand.bytes.assign(operand.element().size, '\0');
    operand.shape = {1};
    operand.text();
    tools::to_npy(operand.array());
  }
}

void read_relative(std::string_view input) {
  require(bundle::make_absolute(bundle::make_relative(input)) == input, "any code survives");
  as_reader([&] { return bundle::make_absolute(input); });
}

void link_wgsl(std::string_view input) {
  const bundle::wgsl::Shader shader(input);
  shader.link();
  shader.link(std::vector<uint32_t>(shader.buffers().size()));
}

}  // namespace

std::vector<Target> bundle_targets() {
  const bundle::Kernel kernel{.info = sample_interface(),
                              .images = {{.backend = Feature::webgpu,
                                          .requirements = {{Feature::f64, {"a.cpp", 7}}},
                                          .code = generated_wgsl,
                                          .sites = {{"a", 8, {"a.cpp", 8}}},
                                          .bindings = {64},
                                          .prints = {{"{} {}", false, "is", {"text"}}}}}};
  const std::string words = seed_files(".spv").at(0);
  return {{"bundle", read_frames, {bundle::write({&kernel, 1})}},
          {"record", read_record, {bundle::encode(kernel)}},
          {"relative",
           read_relative,
           {bundle::make_relative(generated_wgsl), bundle::make_relative(words), generated_wgsl}},
          {"bindings", link_wgsl, {generated_wgsl}}};
}

}  // namespace treadle::fuzz
