// A bundle is eight bytes of magic, the format's version as four little-endian bytes, and Zstandard frames with
// checksums: the kernels' names, then one record for each kernel.
#include "bundle/bundle.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <memory>
#include <stdexcept>
#include <utility>

#include <treadle/error.hpp>

#include "bundle/record.hpp"

namespace treadle::bundle {
namespace {

constexpr std::string_view magic{"TREADLE\0", 8};
constexpr uint32_t version = 2;
constexpr size_t version_bytes = 4;

// Far past any real kernel, so that a damaged size cannot exhaust memory.
constexpr size_t max_record_bytes = size_t{1} << 28;

size_t checked(size_t result) {
  if (ZSTD_isError(result)) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

std::string compress(std::string_view record, Packing packing = Packing::quick) {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, std::to_underlying(packing));
  std::string frame(ZSTD_compressBound(record.size()), '\0');
  frame.resize(checked(ZSTD_compress2(context.get(), frame.data(), frame.size(), record.data(), record.size())));
  return frame;
}

std::string decompress(std::string_view frame) {
  auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_record_bytes) throw std::runtime_error("a record's size is impossible");
  std::string record(size, '\0');
  checked(ZSTD_decompress(record.data(), record.size(), frame.data(), frame.size()));
  return record;
}

std::string_view take_frame(std::string_view& bytes) {
  size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  if (ZSTD_isError(size)) throw std::runtime_error("it is cut short or overwritten");
  std::string_view frame = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return frame;
}

[[noreturn]] void refuse_damaged(std::string_view origin, std::string_view cause) {
  throw CompileError(fmt::format("{}: the bundle is damaged ({}); compile it again", origin, cause));
}

}  // namespace

std::string write(std::span<const Kernel> kernels, Packing packing) {
  std::string bytes(magic);
  for (size_t i = 0; i < version_bytes; ++i) bytes += static_cast<char>(version >> (8 * i));
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels) names.push_back(kernel.info.name);
  bytes += compress(encode(names));
  for (const Kernel& kernel : kernels) bytes += compress(encode(kernel), packing);
  return bytes;
}

bool is_bundle(std::string_view bytes) { return bytes.starts_with(magic); }

Reader::Reader(std::string_view bytes, std::string origin) : origin_(std::move(origin)) {
  if (!is_bundle(bytes)) throw CompileError(origin_ + ": this is not a Treadle bundle, or its start is damaged");
  bytes.remove_prefix(magic.size());
  if (bytes.size() < version_bytes) refuse_damaged(origin_, "it is cut short");
  uint32_t found = 0;
  for (size_t i = 0; i < version_bytes; ++i) found |= uint32_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  if (found == 0) refuse_damaged(origin_, "it has no version");
  if (found != version)
    throw CompileError(fmt::format(
        "{}: the bundle has format version {}, {} than the {} that this Treadle reads; {}compile the kernels again",
        origin_, found, found > version ? "newer" : "older", version, found > version ? "upgrade Treadle or " : ""));
  bytes.remove_prefix(version_bytes);
  try {
    names_ = decode_names(decompress(take_frame(bytes)));
    while (records_.size() < names_.size()) records_.push_back(take_frame(bytes));
  } catch (const std::exception& error) {
    refuse_damaged(origin_, error.what());
  }
  if (!bytes.empty()) refuse_damaged(origin_, "there are bytes after its end");
}

Kernel Reader::read(size_t index) const {
  try {
    return decode_kernel(decompress(records_.at(index)));
  } catch (const std::exception& error) {
    refuse_damaged(origin_, error.what());
  }
}

std::string write_reply(const Reply& reply) { return compress(encode(reply)); }

std::optional<Reply> read_reply(std::string_view bytes) try {
  return decode_reply(decompress(bytes));
} catch (const std::exception&) {
  return {};
}

}  // namespace treadle::bundle
