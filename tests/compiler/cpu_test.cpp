// What CPU code must look like where a plausible mistake would leave it right but slow, and that AArch64's compiles.
#include <gmock/gmock.h>

#include "compiler/languages.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/targets/cpu/machine.hpp"

namespace treadle::compiler {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct Compiled {
  /// The vectorised LLVM IR, and the machine code.
  std::string text, code;
};

// Compiles a kernel with buffers `x`, `y` and `bins`, and `i` as its thread's position.
Compiled compile_for(const cpu::Machine& machine, const std::string& body, const std::string& attributes = "") {
  const Source source{"kernel.cpp",
                      "#include <atomic>\n#include <cmath>\n#include <treadle/kernel.hpp>\n"
                      "#include <treadle/kernel/native.hpp>\nusing namespace treadle;\n"
                      "TREADLE_KERNEL " +
                          attributes +
                          " void f(std::span<float> x, std::span<float> y, std::span<uint32_t> bins, int n) {\n"
                          "auto i = thread_id().x;\n" +
                          body + "}",
                      Language::Cpp};
  llvm::LLVMContext context;
  Output output;
  Program program = parse(source, {}, context, output);
  flatten_program(program, {});
  const Target target{.backend = Feature::cpu,
                      .profiles = {{std::string(machine.name), machine.features}},
                      .emit = [](const Unit& unit, const Profile& profile) {
                        return emit_for(unit, *std::ranges::find(cpu::machines, profile.name, &cpu::Machine::name));
                      }};
  const Entry& entry = program.entries.at(0);
  const bundle::Kernel kernel = generate(*isolate(*entry.function), entry, {target}, &output.listings);
  return {output.listings.at(0).text, kernel.images.at(0).code};
}

size_t count(const std::string& text, const char* part) { return llvm::StringRef(text).count(part); }

constexpr const char *unchecked = "TREADLE_UNCHECKED", *grouped = "TREADLE_GROUP(256)";

class CpuCode : public testing::TestWithParam<cpu::Machine> {
 protected:
  static std::string text(const std::string& body, const std::string& attributes = "") {
    return compile_for(GetParam(), body, attributes).text;
  }
  static std::string vector(const std::string& type) {
    return "<" + std::to_string(GetParam().lanes) + " x " + type + ">";
  }
  // Arithmetic on whole vectors, and none on one number.
  static auto vectorised(const std::string& operation) {
    return AllOf(ContainsRegex(operation + "[a-z ]* " + vector("float")),
                 Not(ContainsRegex(operation + "[a-z ]* float")));
  }
};
INSTANTIATE_TEST_SUITE_P(, CpuCode, testing::Values(cpu::avx512, cpu::aarch64),
                         [](const auto& info) { return std::string(info.param.name); });

TEST_P(CpuCode, AnInnerLoopRunsForAllLanesAtOnce) {
  EXPECT_THAT(text("float s = 0; for (int k = 0; k < n; ++k) s += x[k] * x[k * n + i]; y[i] = s;"),
              AllOf(vectorised("fmul"), HasSubstr("phi " + vector("float")), HasSubstr("load float")));
}

TEST_P(CpuCode, DivergentBranchesAndLoopsRunUnderMasks) {
  EXPECT_THAT(text("float v = x[i]; while (v > 1) { if (v > n) v = v / x[0]; else v = v * v - 3; } y[i] = v;"),
              AllOf(vectorised("fdiv"), vectorised("fcmp"), HasSubstr("select " + vector("i1"))));
}

TEST_P(CpuCode, CodeBetweenBarriersIsVectorised) {
  EXPECT_THAT(text("TREADLE_SHARED float t[257]; auto l = local_id().x; float s = 0; for (int k = 0; k < n; ++k) {"
                   "t[l] = x[i + k]; barrier(); s += t[l + 1]; barrier(); } y[i] = s;",
                   grouped),
              AllOf(vectorised("fadd"), HasSubstr("store " + vector("float")), Not(HasSubstr("barrier"))));
}

TEST_P(CpuCode, SubgroupOperationsAreShuffles) {
  const std::string code = text("y[i] = subgroup::sum(x[i]) * subgroup::scan(x[i]);", grouped);
  EXPECT_THAT(code, AllOf(vectorised("fadd"), HasSubstr("shufflevector " + vector("float"))));
  EXPECT_EQ(count(code, "= fadd"), 2 * std::countr_zero(GetParam().lanes));
}

TEST_P(CpuCode, MathsFunctionsAreVectorised) {
  EXPECT_THAT(text("y[i] = std::exp(x[i]) + std::log(x[i]) + fast::sin(x[i]) + float(f16(x[i]));"), vectorised("fmul"));
}

TEST_P(CpuCode, LocalArraysDoublesDivisionsAndAtomicsCompile) {
  const std::string body =
      "double d[64]; for (int k = 0; k < n; ++k) d[k] = std::fma(x[i], 0.1, k); y[i] = d[bins[i] % n];"
      "bins[0] = std::atomic_ref(bins[i / n]).exchange(i) + std::atomic_ref(x[1]).fetch_add(1); device_fence();";
  EXPECT_THAT(text(body), AllOf(HasSubstr(vector("double")), HasSubstr("atomicrmw xchg"), HasSubstr("fence")));
}

TEST(CpuImage, AArch64GetsItsOwnInstructions) {
  const std::string code = compile_for(cpu::aarch64, "y[i] = x[i] + y[i];").code;
  std::vector<uint32_t> words(code.size() / 4);
  std::memcpy(words.data(), code.data(), words.size() * 4);
  constexpr uint32_t ret = 0xd65f03c0, fadd_4s = 0x4e20d400, registers = 0x001f03ff;
  EXPECT_THAT(words, testing::Contains(ret));
  EXPECT_TRUE(std::ranges::any_of(words, [](uint32_t word) { return (word & ~registers) == fadd_4s; }));
}

std::string avx512(const std::string& body, const std::string& attributes = "") {
  return compile_for(cpu::avx512, body, attributes).text;
}

TEST(CpuArithmetic, DotProductsOfBytesTakeInstructionsThatNeverSaturate) {
  const std::string body =
      "bins[i] = dot4(std::bit_cast<vec<uint8_t, 4>>(bins[i]), std::bit_cast<vec<int8_t, 4>>(n), 1);";
  EXPECT_THAT(compile_for(cpu::avx512_vnni, body, unchecked).text, HasSubstr("vpdpbusd.512"));
  EXPECT_THAT(compile_for(cpu::avx_vnni, body, unchecked).text, HasSubstr("vpdpbusd.256"));
  EXPECT_THAT(compile_for(cpu::avx2, body, unchecked).text, AllOf(HasSubstr("pmadd.wd"), Not(HasSubstr("pmadd.ub"))));
}

TEST(CpuArithmetic, AssemblyIsEncodedOrRefused) {
  const auto with = [](const std::string& text) {
    return "native::emit<\"x86 " + text + "\">(native::in(x.data()), native::in(uint64_t{0}));";
  };
  EXPECT_THAT(compile_for(cpu::avx512, with("tilerelease"), unchecked).code, HasSubstr("\xc4\xe2\x78\x49\xc0"));
  EXPECT_THROW(compile_for(cpu::avx512, with("tilerelax"), unchecked), CompileError);
  EXPECT_THROW(compile_for(cpu::aarch64, with("tilerelease"), unchecked), CompileError);
}

TEST(CpuMemory, NeighbouringLanesShareOneLoadAndOnePrefetch) {
  const std::string code = avx512("y[i] = 2 * x[i] + y[i];", unchecked);
  EXPECT_THAT(code, AllOf(Not(HasSubstr("gather")), Not(HasSubstr("scatter"))));
  EXPECT_EQ(count(code, "call void @llvm.prefetch"), 2);
}

TEST(CpuMemory, AFullMaskTakesAPlainStoreWithAvx2) {
  EXPECT_THAT(compile_for(cpu::avx2, "if (x[i] > 0) y[i] = 1;", unchecked).text,
              AllOf(HasSubstr("masked.store"), HasSubstr("store <8 x float>")));
}

TEST(CpuMemory, OnlyALoopWithLongStepsPrefetches) {
  EXPECT_THAT(avx512("for (int k = i; k < n; k += thread_count().x) y[k] = 0;"), HasSubstr("prefetch"));
  EXPECT_THAT(avx512("for (int k = 0; k < n; ++k) y[i + k] = 0;"), Not(HasSubstr("prefetch")));
}

TEST(CpuMemory, ASumIsPrivateUnlessTheKernelCanSeeIt) {
  const std::string add = "std::atomic_ref(bins[int(x[i])]).fetch_add(1, std::memory_order_relaxed);";
  EXPECT_THAT(avx512(add, unchecked), HasSubstr("ptr %scratch"));
  EXPECT_THAT(avx512("y[i] = " + add, unchecked), Not(HasSubstr("ptr %scratch")));
  EXPECT_THAT(avx512(add + "device_fence();", unchecked), Not(HasSubstr("ptr %scratch")));
}

}  // namespace
}  // namespace treadle::compiler
