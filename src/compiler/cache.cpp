#include "compiler/cache.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <treadle/error.hpp>

#include "compiler/installation.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr uint64_t max_cache_bytes = uint64_t{1} << 30;

std::string key(const Module& module, const Entry& entry, const Options& options) {
  bundle::Kernel interface{.info = entry.info};
  std::string inputs = compiler_identity() + bundle::write({&interface, 1});
  raw_string_ostream stream(inputs);
  stream << entry.checked << ' ' << entry.resident_groups << ' ' << entry.reports_faults << entry.warps << entry.debug;
  for (Feature backend : options.backends) stream << ' ' << name_of(backend);
  stream << ' ' << name_of(options.processor);
  stream << ' ' << options.profile;
  WriteBitcodeToFile(module, stream);
  return toHex(BLAKE3::hash<20>(arrayRefFromStringRef(inputs)));
}

}  // namespace

bundle::Kernel cached(const Module& module, const Entry& entry, const Options& options,
                      const std::function<bundle::Kernel()>& generate) {
  if (options.cache.empty() || options.listings || compiler_identity().empty()) return generate();
  // `pruneCache` looks after the files with this prefix.
  std::string path = options.cache / ("llvmcache-" + key(module, entry, options));
  if (auto stored = MemoryBuffer::getFile(path)) {
    try {
      return bundle::Reader((*stored)->getBuffer(), path).read(0);
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): a damaged entry is replaced below
    }
  }
  bundle::Kernel kernel = generate();
  if (sys::fs::create_directories(options.cache.string())) return kernel;
  consumeError(writeToOutput(path, [&](raw_ostream& stream) {
    stream << bundle::write({&kernel, 1});
    return llvm::Error::success();
  }));
  pruneCache(options.cache.string(), {.MaxSizeBytes = max_cache_bytes});
  return kernel;
}

}  // namespace treadle::compiler
