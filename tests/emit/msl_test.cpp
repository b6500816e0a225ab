// What `--emit msl` prints, read back by the MSL front end, must do what its source does. Metal itself runs none of it.
#include <cstring>
#include <random>

#include <treadle/compile.hpp>

#include "bundle/abi.hpp"
#include "forms.treadle.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;

using Bytes = std::vector<std::byte>;

const std::string command = "'" TREADLE_COMMAND "' ";

/// One kernel, from the text of all that the file has.
Module read_back(AnyKernel kernel, const std::string& entry) {
  static const Scratch::Result printed = Scratch().run(command + "compile '" FORMS "' --emit msl");
  EXPECT_EQ(printed.status, 0) << printed.errors;
  // A kernel without a group of its own must run in any.
  const auto group = kernel.info().whole_groups ? kernel.info().group_size : std::array<uint32_t, 3>{32, 1, 1};
  return compile(printed.output, Language::Msl, entry, {.backends = {"cpu"}, .group_size = group}).get();
}

Bytes random_bytes(size_t count, std::mt19937& random) {
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// Runs both forms on the same random bytes. Each buffer of the second starts at an offset from where it is bound.
void expect_round_trip(AnyKernel kernel, const std::string& entry, const Grid& threads) {
  constexpr uint64_t count = 256, offset = 32;
  const Device cpu = Device::open("cpu");
  const Module module = read_back(kernel, entry);
  const KernelInfo& info = kernel.info();
  std::mt19937 random(1);
  Arguments source(kernel), metal(module.kernel(entry));
  source.set_bytes(sizeof(abi::Header), random_bytes(info.block_bytes - sizeof(abi::Header), random));

  std::vector<std::pair<Buffer<std::byte>, Buffer<std::byte>>> buffers;
  for (const BufferInfo& buffer : info.buffers) {
    const Bytes bytes = random_bytes(offset + count * buffer.element_size, random);
    const auto& [expected, actual] = buffers.emplace_back(cpu.upload(bytes), cpu.upload(bytes));
    source.set_buffer(buffer.offset, expected.slice(offset));
    metal.set_buffer(metal.info().parameters.at(buffers.size() - 1).offset, actual);
  }
  Bytes block(source.block().begin(), source.block().end());
  for (const BufferInfo& buffer : info.buffers) std::memcpy(&block[buffer.offset], &offset, sizeof offset);
  metal.set_bytes(metal.info().parameters.at(buffers.size()).offset, std::span(block).subspan(sizeof(abi::Header)));
  const auto fault = cpu.buffer<uint32_t>(6);
  metal.set("fault", fault);

  auto commands = cpu.record();
  commands.launch(source, threads);
  if (threads.shared_bytes == 0) {
    commands.launch(metal, threads);
  } else {
    const auto bytes = static_cast<uint32_t>(threads.shared_bytes);
    commands.launch(metal.set("dynamic_bytes", bytes).set("dynamic_memory", bytes), {threads.x, threads.y});
  }
  cpu.submit(commands).wait();
  EXPECT_THAT(fault.read().get(), testing::Each(0));
  for (const auto& [expected, actual] : buffers) EXPECT_EQ(actual.read().get(), expected.read().get());
}

TEST(RoundTrip, Integers) { expect_round_trip(kernels::integers, "integers", 250); }

TEST(RoundTrip, Reals) { expect_round_trip(kernels::reals, "reals", 256); }

TEST(RoundTrip, Atomics) { expect_round_trip(kernels::atomics, "atomics", {64, 4}); }

TEST(RoundTrip, Cooperation) { expect_round_trip(kernels::cooperation, "cooperation", Grid(256).with_shared(320)); }

TEST(RoundTrip, NamesThatAreTaken) { expect_round_trip(kernels::vertex, "vertex_", 200); }

TEST(RoundTrip, ArgumentsKeepTheirNamesAndPlaces) {
  const Module module = read_back(kernels::vertex, "vertex_");
  const std::vector<TypeInfo>& members = module.kernel("vertex_").info().parameters.at(5).members;
  const std::vector<TypeInfo>& source = kernels::vertex.info().parameters;
  const auto expect_at = [&](const char* name, uint32_t offset) {
    EXPECT_THAT(members,
                Contains(AllOf(Field(&TypeInfo::name, name), Field(&TypeInfo::offset, offset - sizeof(abi::Header)))));
  };
  expect_at("half_size", source[0].offset + offsetof(abi::Span, count));
  expect_at("settings_steps", source[1].offset + source[1].members[1].offset);
  expect_at("settings_table_offset", source[1].offset + source[1].members[2].offset);
  expect_at("constant_", source[2].offset);
}

TEST(RoundTrip, ABadAccessTouchesNothingAndSaysWhich) {
  const Scratch folder;
  ASSERT_EQ(folder.run(command + "compile '" ADD "' --emit msl -o add.metal").status, 0);
  const std::string run =
      command + "run add.metal --device cpu --threads 3 a=1,2,3 b=10,20,30 out=zeros:3 fault=zeros:6";
  EXPECT_THAT(folder.run(run + " arguments=0,3,0,3,0,3"), FieldsAre(0, "out = 11 22 33\nfault = 0 0 0 0 0 0\n", ""));
  const Scratch::Result short_b = folder.run(run + " arguments=0,3,0,2,0,3");
  ASSERT_THAT(short_b.output, testing::MatchesRegex("out = 11 22 0\nfault = [12] 0 8 0 8 0\n"));
  EXPECT_THAT(folder.read("add.metal"), HasSubstr(short_b.output.substr(22, 1) + ": b at "));
}

TEST(Printing, RefusesWhatMetalLacksAtItsLine) {
  const Scratch folder;
  const auto print = [&](const std::string& kernel) {
    folder.write("k.cpp", "#include <atomic>\n#include <treadle/kernel.hpp>\nTREADLE_KERNEL void k" + kernel);
    return folder.run(command + "compile k.cpp --emit msl");
  };
  EXPECT_THAT(print("(std::span<double> x) {\n x[0] *= 3; }"),
              FieldsAre(1, "", HasSubstr("k.cpp:4: error: kernel k needs f64")));
  EXPECT_THAT(print("(std::span<uint64_t> x) {\n std::atomic_ref(x[0])++; }"),
              FieldsAre(1, "", HasSubstr("k.cpp:4: error: kernel k needs atomic64")));
  EXPECT_THAT(print("(std::array<std::span<int>, 30> x) { x[0][0] = 1; }"),
              FieldsAre(1, "", HasSubstr("needs 32 buffers, and Metal has 31")));
}

}  // namespace
}  // namespace treadle::test
