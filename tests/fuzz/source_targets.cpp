#include <llvm/IR/LLVMContext.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "bundle/record.hpp"
#include "compiler/frontend/frontend.hpp"
#include "fuzz/target.hpp"

namespace treadle::fuzz {
namespace {

// What a front end accepts, the runtime must be able to load.
template <compiler::FrontEnd* parse, Language language>
void read_source(std::string_view input) {
  llvm::LLVMContext context;
  compiler::Output output;
  for (compiler::Entry& entry : parse({"source", std::string(input), language}, {}, context, output).entries) {
    entry.info.block_bytes = std::max<uint32_t>(entry.info.block_bytes, sizeof(abi::Header));
    require(bundle::decode_kernel(bundle::encode({.info = entry.info})).info == entry.info, "reflection survives");
  }
}

void check_text(std::string_view input) { compiler::check_text({"source", std::string(input)}); }

}  // namespace

std::vector<Target> source_targets() {
  return {{"spirv", read_source<compiler::parse_spirv, Language::Spirv>, seed_files(".spv")},
          {"ptx", read_source<compiler::parse_ptx, Language::Ptx>, seed_files(".ptx")},
          {"cubin", read_source<compiler::parse_cubin, Language::Cubin>, seed_files(".cubin")},
          {"wgsl", read_source<compiler::parse_wgsl, Language::Wgsl>, seed_files(".wgsl")},
          {"text", check_text, {"#define A(x) x x\n#if B\nf({\n#else\ng([\n#endif\n'(' + A(1'0), \"}\"}); /* ( */"}}};
}

}  // namespace treadle::fuzz
