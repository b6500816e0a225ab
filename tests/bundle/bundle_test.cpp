#include "bundle/bundle.hpp"

#include <gmock/gmock.h>

#include <random>

#include <treadle/error.hpp>

#include "bundle/record.hpp"
#include "bundle/wgsl.hpp"

namespace treadle::bundle {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Kernel> sample() {
  TypeInfo number{.dtype = DType::f16, .spelling = "const treadle::f16", .size = 2, .alignment = 2};
  TypeInfo span{
      .kind = TypeInfo::Kind::span, .name = "x", .offset = 64, .size = 16, .alignment = 8, .members = {number}};
  Kernel kernel{.info = {"näme", {"a b.cpp", 3}, {span}, {{"x", 64, 2, 2, 0, true, false}}, 80, {16, 8, 1}, true},
                .images = {{.backend = Feature::vulkan,
                            .profile = "base",
                            .requirements = {{Feature::f64, {"a b.cpp", 7}}},
                            .code = std::string("\0\xff\x80 not text", 12),
                            .shared_bytes = 64,
                            .sites = {{"x", 2, {"a b.cpp", 8}}}}},
                .unmet = {{Feature::sm_80, {"a b.cpp", 4}}}};
  Kernel other = kernel;
  other.info.name = "other[1]";
  return {kernel, other};
}

std::vector<Kernel> read_all(const std::string& bytes) {
  Reader reader(bytes, "saved.treadle");
  std::vector<Kernel> kernels;
  kernels.reserve(reader.names().size());
  for (size_t i = 0; i < reader.names().size(); ++i) kernels.push_back(reader.read(i));
  return kernels;
}

TEST(Bundle, ReadsBackWhatWasWritten) {
  std::string bytes = write(sample());
  EXPECT_TRUE(is_bundle(bytes));
  EXPECT_THAT(Reader(bytes, "").names(), testing::ElementsAre("näme", "other[1]"));
  EXPECT_EQ(read_all(bytes), sample());
}

TEST(Bundle, AnyCodeSurvivesAndGrowingNumbersCostLittle) {
  std::string text, words("\x03\x02\x23\x07"), noise;
  std::mt19937 random(1);
  for (uint32_t value = 1; value < 60000; value += 2) {
    text += "v" + std::to_string(value) + " = v" + std::to_string(value - 1) + " * v7;\n";
    for (uint32_t word : {0x40085U, value, value - 1, 7U}) words.append(reinterpret_cast<char*>(&word), sizeof word);
    noise += "v_%0123456789\x80\xd0\xd1\xff"[random() % 18];
  }
  std::vector<Kernel> kernels = sample();
  for (const std::string& code : {text, words, noise, words.substr(0, 4) + noise, words + "x", std::string()}) {
    kernels[0].images[0].code = code;
    EXPECT_EQ(read_all(write(kernels)), kernels);
    if (code == text || code == words) EXPECT_LT(write(kernels).size(), code.size() / 100);
  }
}

TEST(Bundle, RefusesEveryTruncationAndAnyTrailingBytes) {
  std::string bytes = write(sample());
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THAT([&] { read_all(bytes.substr(0, size)); }, ThrowsMessage<CompileError>(HasSubstr("damaged"))) << size;
  EXPECT_THAT([&] { read_all(bytes + "x"); }, ThrowsMessage<CompileError>(HasSubstr("after its end")));
}

// A few bits of a compressed frame mean nothing; flipping any other must be noticed.
TEST(Bundle, NoFlippedBitChangesAKernelUnnoticed) {
  std::string bytes = write(sample());
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] ^= 1 << bit % 8;
    try {
      EXPECT_EQ(read_all(damaged), sample()) << bit;
    } catch (const CompileError& error) {
      EXPECT_THAT(error.what(), HasSubstr("saved.treadle: "));
    }
  }
}

TEST(Bundle, RefusesAnotherVersionByNumber) {
  std::string bytes = write(sample());
  bytes[8] = 9;
  EXPECT_THAT([&] { read_all(bytes); }, ThrowsMessage<CompileError>(HasSubstr("format version 9, newer than")));
  bytes[8] = 1;
  EXPECT_THAT([&] { read_all(bytes); }, ThrowsMessage<CompileError>(HasSubstr("format version 1, older than")));
}

TEST(Bundle, RefusesLayoutsThatWouldLeadOutsideTheArguments) {
  for (auto spoil :
       {+[](KernelInfo& info) { info.buffers[0].offset = 72; }, +[](KernelInfo& info) { info.block_bytes = 8192; },
        +[](KernelInfo& info) { info.parameters[0].offset = 4096; }, +[](KernelInfo& info) { info.group_size[1] = 0; },
        +[](KernelInfo& info) { info.buffers[0].element_size = 0; },
        +[](KernelInfo& info) { info.parameters[0].size = 4; },
        +[](KernelInfo& info) { info.parameters[0].members[0].dtype = DType::f64; },
        +[](KernelInfo& info) { info.parameters[0].members = {TypeInfo(info.parameters[0])}; },
        +[](KernelInfo& info) {
          TypeInfo& array = info.parameters[0];
          array.kind = TypeInfo::Kind::array, array.count = 8, array.members[0].offset = 2;
        }}) {
    std::vector<Kernel> kernels = sample();
    spoil(kernels[0].info);
    EXPECT_THAT([&] { read_all(write(kernels)); }, ThrowsMessage<CompileError>(HasSubstr("impossible")));
  }
}

// Lists, and strings in pieces, can nest without end.
TEST(Bundle, RefusesRecordsThatItWouldNotWrite) {
  for (const std::string& record :
       {std::string(1 << 20, '\x81'), std::string(1 << 20, '\x7f'), std::string("\xf9\x7c\x01")})
    EXPECT_THAT([&] { decode_kernel(record); }, ThrowsMessage<std::runtime_error>(HasSubstr("impossible")));
}

TEST(Bundle, RefusesWgslThatCallsAnUnknownAccessor) {
  for (const char* code : {"buffer64_(", "buffer64", "buffer64_load/(0u)"})
    EXPECT_THAT([&] { wgsl::Shader{code}; }, ThrowsMessage<CompileError>(HasSubstr("damaged")));
}

}  // namespace
}  // namespace treadle::bundle
