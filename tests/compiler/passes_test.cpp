// Before and after each common pass.
#include "compiler/passes/passes.hpp"

#include <gmock/gmock.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

namespace treadle::compiler {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// The text of a kernel with buffers %a and %b, and a word %n, once `pass` has run on it.
std::string after(const std::function<void(llvm::Function&)>& pass, const std::string& body,
                  const std::string& globals = "") {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  auto module = llvm::parseAssemblyString(
      "target datalayout = \"e-i64:64-n32\"\n" + globals +
          "\ndefine void @kernel(ptr %block, ptr \"treadle-address\"=\"64\" %a, ptr \"treadle-address\"=\"80\" %b) {\n"
          "entry:\n%n = load i32, ptr %block\n" +
          body + "\nret void\n}",
      problem, context);
  if (!module) throw std::runtime_error(problem.getMessage().str());
  llvm::Function& kernel = *module->getFunction("kernel");
  pass(kernel);
  EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
  std::string text;
  llvm::raw_string_ostream(text) << kernel;
  return text;
}

// The same, with whatever is constant folded, so that a test can state the value that must be stored.
std::string value_after(void (*pass)(llvm::Function&), const std::string& body) {
  return after([&](llvm::Function& kernel) { pass(kernel), run_llvm(kernel, "sroa,instsimplify"); }, body);
}

TEST(ResolvePointers, TurnsAPointerLoopIntoAnOffsetLoop) {
  EXPECT_THAT(after(resolve_pointers, R"(
    %end = getelementptr float, ptr %a, i32 %n
    br label %loop
  loop:
    %p = phi ptr [%a, %entry], [%next, %loop]
    store float 0.0, ptr %p
    %next = getelementptr float, ptr %p, i64 1
    %done = icmp eq ptr %next, %end
    br i1 %done, label %exit, label %loop
  exit:)"),
              AllOf(HasSubstr("phi i64 [ 0, %entry ]"), HasSubstr("getelementptr i8, ptr %a"), HasSubstr("icmp eq i64"),
                    Not(HasSubstr("phi ptr")), Not(HasSubstr("phi i32"))));
}

TEST(ResolvePointers, BranchesOnTheRootOfAPointerWithSeveral) {
  EXPECT_THAT(after(resolve_pointers, "%c = icmp eq i32 %n, 0\n%p = select i1 %c, ptr %a, ptr %b\nstore i32 7, ptr %p"),
              AllOf(testing::ContainsRegex("br i1.*store i32 7.*store i32 7"), HasSubstr("getelementptr i8, ptr %a"),
                    HasSubstr("getelementptr i8, ptr %b"), Not(HasSubstr("select i1 %c, ptr"))));
}

TEST(ResolvePointers, PacksAStoredPointerAndFindsItsRootAgain) {
  EXPECT_THAT(after(resolve_pointers,
                    "%slot = alloca ptr\nstore ptr %b, ptr %slot\n%p = load ptr, ptr %slot\nstore i32 7, ptr %p"),
              AllOf(HasSubstr("load i64, ptr %slot"), HasSubstr("getelementptr i8, ptr %b"),
                    Not(HasSubstr("store ptr")), Not(HasSubstr("i8, ptr %a"))));
}

TEST(SplitAccesses, LeavesOnlyNaturalWidthsAndAlignments) {
  EXPECT_THAT(after(split_accesses, "%x = load i48, ptr %a, align 4\nstore i48 %x, ptr %b, align 2"),
              AllOf(HasSubstr("load i32"), HasSubstr("load i16"), HasSubstr("store i16"), Not(HasSubstr("store i32")),
                    Not(ContainsRegex("(load|store) i48"))));
}

TEST(WidenIntegers, KeepsWrappingAndSign) {
  std::string body = "%x = add i24 8388607, 1\n%y = ashr i24 %x, 4\n%z = sext i24 %y to i32\nstore i32 %z, ptr %a";
  EXPECT_THAT(after([](llvm::Function& function) { widen_integers(function); }, body), Not(HasSubstr("i24")));
  EXPECT_THAT(value_after([](llvm::Function& function) { widen_integers(function); }, body),
              HasSubstr("store i32 -524288"));
}

TEST(Scalarize, SplitsVectorsAndTheirCasts) {
  EXPECT_THAT(after(scalarize,
                    "%v = load <2 x float>, ptr %a\n%w = fadd <2 x float> %v, %v\n%x = bitcast <2 x float> %w to "
                    "i64\nstore i64 %x, ptr %b"),
              AllOf(HasSubstr("fadd float"), Not(HasSubstr("<2 x"))));
}

TEST(ExpandIntrinsics, AgreesWithLlvmOnSaturationAndOverflow) {
  for (const char* name : {"sadd.sat", "ssub.sat", "uadd.sat", "usub.sat", "smul.with.overflow", "umul.with.overflow"})
    for (int a : {-128, -127, -16, -1, 0, 1, 8, 127})
      for (int b : {-128, -8, -1, 0, 1, 16, 127}) {
        bool pair = name[1] == 'm';
        std::string call =
            "@llvm." + std::string(name) + ".i8(i8 " + std::to_string(a) + ", i8 " + std::to_string(b) + ")\n";
        std::string body = pair ? "%r = call {i8, i1} " + call + "%x = extractvalue {i8, i1} %r, 1\nstore i1 %x, ptr %a"
                                : "%x = call i8 " + call + "store i8 %x, ptr %a";
        EXPECT_EQ(value_after(expand_intrinsics, body), value_after([](llvm::Function&) {}, body)) << body;
        EXPECT_THAT(after(expand_intrinsics, body), Not(HasSubstr(name)));
      }
}

TEST(ExpandIntrinsics, AgreesWithLlvmOnClassesOfFloats) {
  for (const char* value : {"0.0", "-0.0", "1.0", "-1.0", "0x36A0000000000000", "0xB6A0000000000000",
                            "0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000"})
    for (int bit = 0; bit < 10; ++bit) {
      std::string body = "%x = call i1 @llvm.is.fpclass.f32(float " + std::string(value) + ", i32 " +
                         std::to_string(1 << bit) + ")\nstore i1 %x, ptr %a";
      EXPECT_EQ(value_after(expand_intrinsics, body), value_after([](llvm::Function&) {}, body)) << body;
    }
}

TEST(ExpandIntrinsics, WritesOutShortCopiesAndLoopsOverOthers) {
  EXPECT_THAT(
      after(expand_intrinsics, "call void @llvm.memcpy.p0.p0.i64(ptr align 16 %a, ptr align 16 %b, i64 16, i1 false)"),
      AllOf(ContainsRegex("load i32, ptr %[0-9b]+, align 16"), Not(HasSubstr("memcpy")), Not(HasSubstr("phi"))));
  EXPECT_THAT(after(expand_intrinsics, "call void @llvm.memmove.p0.p0.i32(ptr %a, ptr %b, i32 %n, i1 false)"),
              AllOf(HasSubstr("phi i64"), HasSubstr("icmp ult ptr %b, %a"), Not(HasSubstr("memmove"))));
}

TEST(RelaxAtomics, FencesOnlyWhereAValueIsUsed) {
  EXPECT_THAT(after(relax_atomics, "%old = atomicrmw add ptr %a, i32 1 seq_cst"),
              AllOf(HasSubstr("monotonic"), Not(HasSubstr("fence"))));
  EXPECT_THAT(after(relax_atomics, "%old = atomicrmw add ptr %a, i32 1 seq_cst\nstore i32 %old, ptr %b"),
              ContainsRegex("fence seq_cst\n.*atomicrmw.*monotonic.*\n *fence acq_rel"));
}

TEST(PromoteLocals, KeepsAnAccessThatIsCertainlyOutside) {
  auto store_at = [](const std::string& index) {
    return "%v = alloca [4 x i32]\n%p = getelementptr i32, ptr %v, i64 " + index + "\nstore i32 %n, ptr %p";
  };
  EXPECT_THAT(after(promote_locals, store_at("3")), Not(HasSubstr("store")));
  EXPECT_THAT(after(promote_locals, store_at("4")), HasSubstr("store i32 %n"));
}

TEST(UnrollOverLocals, MarksOnlyLoopsThatIndexALocalArray) {
  auto loop_over = [](const std::string& root) {
    return "%v = alloca [8 x i32]\nbr label %loop\nloop:\n%i = phi i32 [0, %entry], [%j, %loop]\n%p = getelementptr "
           "i32, ptr " +
           root +
           ", i32 %i\nstore i32 %n, ptr %p\n%j = add nuw nsw i32 %i, 1\n%c = icmp ult i32 %j, 8\nbr i1 %c, label "
           "%loop, label %exit\nexit:";
  };
  EXPECT_THAT(after(unroll_over_locals, loop_over("%v")), HasSubstr("!llvm.loop"));
  EXPECT_THAT(after(unroll_over_locals, loop_over("%a")), Not(HasSubstr("!llvm.loop")));
}

TEST(AnswerTargetQueries, FoldsTheBranchAndReportsTheQuestion) {
  Features asked;
  std::string body = "%c = call i1 @treadle_has(i32 " + std::to_string(static_cast<int>(Feature::sm_80)) +
                     ")\nbr i1 %c, label %yes, label %end\nyes:\nstore i32 7, ptr %a\nbr label %end\nend:";
  auto with = [&](Features features) {
    return after([&](llvm::Function& kernel) { asked = answer_target_queries(kernel, features); }, body,
                 "declare i1 @treadle_has(i32)");
  };
  EXPECT_THAT(with({Feature::sm_80}), HasSubstr("store i32 7"));
  EXPECT_THAT(with({}), Not(HasSubstr("store i32 7")));
  EXPECT_EQ(asked, Features{Feature::sm_80});
}

TEST(RedirectLibraryCalls, ReachesIntrinsicsAndRemainders) {
  EXPECT_THAT(
      after(redirect_library_calls,
            "%x = load float, ptr %a\n%y = call float @llvm.exp.f32(float %x)\n%z = frem float %y, %x",
            "declare float @treadle_math_expf(float)\ndeclare float @treadle_math_fmodf(float, float)"),
      AllOf(HasSubstr("@treadle_math_expf(float %x)"), HasSubstr("@treadle_math_fmodf"), Not(HasSubstr("frem"))));
}

}  // namespace
}  // namespace treadle::compiler
