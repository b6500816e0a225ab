// What PTX must look like where a plausible mistake would be slow, or wrong only on some hardware.
#include <gmock/gmock.h>

#include "compiler/source.hpp"

namespace treadle::compiler {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

// The portable image of a kernel with a buffer `x`, and `i` as its thread's position.
std::string ptx(const std::string& body, const std::string& attributes = "TREADLE_UNCHECKED") {
  return test::compile_for_cuda("using namespace treadle;\nTREADLE_KERNEL TREADLE_GROUP(64) " + attributes +
                                " void f(std::span<float> x, int n) {\nauto i = thread_id().x;\n" + body + "}")
      .kernels[0]
      .images.back()
      .code;
}

// A vote whose mask is a register.
constexpr const char* vote_of_some = "vote\\.sync[^;]*, %r[0-9]+;";

TEST(Ptx, ThePortableImageRunsFromComputeCapability5) {
  EXPECT_THAT(ptx("x[i] = 1;"), AllOf(HasSubstr(".version 6.3"), HasSubstr(".target sm_50")));
}

TEST(Ptx, LaterArchitecturesGetAnImageOnlyWhenAKernelUsesThem) {
  auto profiles = [](const std::string& body) {
    return test::compile_for_cuda("using namespace treadle;\nTREADLE_KERNEL void f(std::span<int> x) {" + body + "}")
        .kernels[0]
        .images;
  };
  auto named = [](const char* name) { return Field(&bundle::Image::profile, name); };
  EXPECT_THAT(profiles("x[0] = 1;"), ElementsAre(named("sm_50")));
  EXPECT_THAT(profiles("x[0] = target::has(Feature::sm_80);"), ElementsAre(named("sm_80"), named("sm_50")));
  EXPECT_THAT(profiles("target::require(Feature::sm_90a); x[0] = 1;"), ElementsAre(named("sm_90a")));
}

TEST(Ptx, AKernelMayHaveTheNameOfABuiltinBesideTheHostsAssembly) {
  const bundle::Image image = test::compile_for_cuda(R"(asm("for_the_host:");
    TREADLE_KERNEL TREADLE_GROUP(64) void reduce(std::span<float> x) { x[0] = treadle::subgroup::sum(x[1]); })")
                                  .kernels[0]
                                  .images[0];
  EXPECT_THAT(image.code, AllOf(HasSubstr(".entry " + image.entry + "("), Not(HasSubstr("for_the_host"))));
}

TEST(Ptx, TheUpperWordOfAProductHasAnInstructionOfItsOwn) {
  EXPECT_THAT(ptx("x[i] = uint32_t(uint64_t{i} * uint32_t(n) >> 32);"), HasSubstr("mul.hi.u32"));
}

TEST(Ptx, WorkgroupVariablesAreInWorkgroupMemory) {
  EXPECT_THAT(ptx("TREADLE_SHARED float tile[64]; tile[local_id().x] = x[i]; barrier(); x[i] = tile[n];"),
              ContainsRegex("st\\.shared.*bar\\.sync.*ld\\.shared"));
}

// LLVM cannot tell that the lanes agree on this bound, and they may be apart when the sum begins.
TEST(Ptx, AGroupsSumNamesTheWholeWarpInAnyLoop) {
  EXPECT_THAT(ptx("float v = 0; for (int j = 0; j < x[i / 64]; ++j) v += group::sum(x[i + j]); barrier(); x[i] = v;"),
              AllOf(HasSubstr("shfl.sync"), Not(ContainsRegex("shfl\\.sync[^;]*, %r[0-9]+;"))));
}

// The hardware's own account of which lanes are together can hold those of other turns, or lack some of this one.
TEST(Ptx, LanesThatMeetInALoopAreNamedByVotes) {
  EXPECT_THAT(ptx("for (int j = 0; j < n; ++j) { if (x[i + j] > 0) { x[j] = 1; if (x[i] > j) break; }"
                  "x[i] += subgroup::max(j); } x[i] = subgroup::sum(x[i]);"),
              AllOf(ContainsRegex(vote_of_some), Not(HasSubstr("activemask"))));
}

TEST(Ptx, ArgumentsStayInParameterMemoryEvenWhenIndexed) {
  auto code = test::compile_for_cuda(
                  "TREADLE_KERNEL void f(std::span<float> x, std::array<float, 40> w, int n) { x[0] = w[n]; }")
                  .kernels[0]
                  .images[0]
                  .code;
  EXPECT_THAT(code, AllOf(Not(HasSubstr(".local")), Not(HasSubstr("ld.global"))));
}

TEST(Ptx, VectorsMoveSixteenBytesAtATime) {
  for (const char* attributes : {"TREADLE_UNCHECKED", ""})
    EXPECT_THAT(ptx("auto* v = reinterpret_cast<vec<float, 4>*>(x.data()); v[i] = v[i + n] * 2.0F;", attributes),
                AllOf(HasSubstr("ld.global.v4"), HasSubstr("st.global.v4")));
}

TEST(Ptx, AVectorStaysWholeBesideAnArmThatStoresItsElements) {
  EXPECT_THAT(ptx("const float v = x[n]; float* to = &x[4 * i];"
                  "if (n % 4 == 0) *reinterpret_cast<vec<float, 4>*>(to) = splat<4>(v);"
                  "else if (i < 9) to[3] = v;",
                  "TREADLE_UNCHECKED"),
              HasSubstr("st.global.v4"));
}

TEST(Ptx, ASequentiallyConsistentAtomicHasItsFence) {
  EXPECT_THAT(ptx("x[i] = std::atomic_ref(x[0]).fetch_add(1);"),
              ContainsRegex("membar\\.gl.*atom\\.global.*membar\\.gl"));
}

TEST(Ptx, RestrictDoesNotCarryALoadAcrossABarrier) {
  EXPECT_THAT(ptx("[](float* __restrict from, float* __restrict to) { float a = *from; barrier(); *to = a + *from; "
                  "}(&x[n], &x[i]);"),
              ContainsRegex("ld\\.global.*bar\\.sync.*ld\\.global"));
}

TEST(Ptx, ShortLocalArraysLiveInRegisters) {
  EXPECT_THAT(
      ptx("float s[8][8] = {}; for (int k = 0; k < n; ++k) for (int a = 0; a < 8; ++a) for (int b = 0; b < 8; ++b) "
          "s[a][b] += x[k + a] * x[i + b]; for (int a = 0; a < 64; ++a) x[i + a] = s[a / 8][a % 8];"),
      Not(HasSubstr(".local")));
}

TEST(Ptx, SubgroupOperationsNameTheWholeWarpUnlessLanesAreApart) {
  EXPECT_THAT(ptx("float v = 0; if (i < n) v = x[i] + x[int(x[i])]; x[i] = subgroup::sum(v);", ""),
              Not(ContainsRegex(vote_of_some)));
  EXPECT_THAT(ptx("float v = x[i]; if (v > 0) v = subgroup::ballot(v > 1); x[i] = subgroup::sum(v);"),
              ContainsRegex(vote_of_some));
}

TEST(Ptx, ASubgroupOperationDoesNotWaitForLanesThatAreAtABarrier) {
  EXPECT_THAT(ptx("if (x[i] > 0) x[i] = subgroup::ballot(x[i] > 1); barrier(); x[i] += x[0];"),
              ContainsRegex(vote_of_some));
}

TEST(Ptx, EachOperationOnHalvesRounds) {
  EXPECT_THAT(ptx("x[i] = f16(x[0]) * f16(x[1]) + f16(x[2]);"), Not(HasSubstr("fma")));
}

TEST(Ptx, NoBranchPartsAGatherInALoopFromItsIndex) {
  // Every label, and so every branch, has a dollar sign.
  EXPECT_THAT(ptx("float sum = 0; for (int k = 0; k < n; ++k) sum += x[int(x[i + k])]; x[i] = sum;", ""),
              ContainsRegex("ld\\.global[^$]*cvt\\.rzi[^$]*ld\\.global"));
}

}  // namespace
}  // namespace treadle::compiler
