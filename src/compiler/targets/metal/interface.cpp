#include "compiler/targets/metal/interface.hpp"

#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include <treadle/dtype.hpp>

#include "bundle/abi.hpp"
#include "compiler/targets/shader/c_dialect.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler::metal {
namespace {

using Kind = TypeInfo::Kind;

bool is_reserved(const std::string& name) {
  static const llvm::Regex reserved(
      // Metal's keywords and types.
      "^(kernel|vertex|fragment|compute|device|constant|thread|threadgroup(_imageblock)?|(ray|object)_data|coherent|"
      "metal|main|as_type|size_t|(bool|half|bfloat|float|double|u?(char|short|int|long))[2-4]?|"
      // Those of C++ that other languages allow as names.
      "auto|catch|class|delete|explicit|friend|mutable|namespace|new|operator|private|protected|public|template|this|"
      "throw|try|typename|using|virtual|and|or|xor|not|"
      // The generated code's own.
      "arguments|fault|block_words|dynamic_(memory|bytes)|swap_if|any_(u?[a-z]+[24]?)|threads(_per_[a-z]+)|"
      "[a-z]+_(position|index)_in_[a-z]+|threadgroups_per_grid|"
      "(v|block|buffer|shared|table|local|exit|padding)[0-9]+(_next|_[0-9]+)?)$");
  return reserved.match(name);
}

// Metal has no doubles, and bfloat only in its later versions: those come as their bits.
const char* type_name(DType type) {
  constexpr const char* names[] = {"uchar", "char",  "uchar", "short",  "ushort", "int",  "uint",
                                   "long",  "ulong", "half",  "ushort", "float",  "ulong"};
  static_assert(std::size(names) == std::size(dtype_names));
  return names[static_cast<size_t>(type)];
}

class Builder {
 public:
  Interface run(const KernelInfo& info) {
    for (const TypeInfo& parameter : info.parameters) add(parameter, parameter.name, 0);
    pad_to(info.block_bytes);
    return std::move(result_);
  }

 private:
  void add(const TypeInfo& type, const std::string& name, uint32_t start) {
    const uint32_t offset = start + type.offset;
    if (type.kind == Kind::scalar) {
      add_member(type.dtype, name, offset);
    } else if (type.kind == Kind::record) {
      for (const TypeInfo& member : type.members) add(member, name + "_" + member.name, offset);
    } else if (type.kind != Kind::array) {
      add_buffer(type, name, offset);
    } else if (const TypeInfo& element = type.members[0]; element.kind == Kind::scalar) {
      add_member(element.dtype, name, offset, type.count);
    } else {
      for (uint32_t i = 0; i < type.count; ++i) add(element, fmt::format("{}_{}", name, i), offset + i * element.size);
    }
  }

  void add_buffer(const TypeInfo& type, const std::string& name, uint32_t offset) {
    const TypeInfo& element = type.members[0];
    result_.buffers.push_back({parameters_.add(name), element.kind == Kind::scalar ? type_name(element.dtype) : "uchar",
                               add_member(DType::u64, name + "_offset", offset)});
    if (type.kind == Kind::mdspan || type.count == 0) add_member(DType::u64, name + "_size", end_);
    if (type.kind != Kind::mdspan || type.count == 0) return;
    add_member(DType::u64, name + "_extents", end_, type.count);
    add_member(DType::u64, name + "_strides", end_, type.count);
  }

  // What overlaps an earlier member, or is packed out of line, is left to the padding.
  std::string add_member(DType type, const std::string& source, uint32_t offset, uint32_t count = 0) {
    if (offset < end_ || offset % size_of(type) != 0) return "";
    pad_to(offset);
    std::string name = members_.add(source);
    result_.members += fmt::format("  {} {}{};\n", type_name(type), name, count ? fmt::format("[{}]", count) : "");
    end_ += size_of(type) * std::max(count, 1U);
    return name;
  }

  void pad_to(uint32_t offset) {
    if (offset > end_) result_.members += fmt::format("  uchar padding{}[{}];\n", paddings_++, offset - end_);
    end_ = offset;
  }

  Interface result_;
  Names parameters_, members_;
  uint32_t end_ = sizeof(abi::Header), paddings_ = 0;
};

}  // namespace

std::string Names::add(const std::string& source) {
  std::string name = source.empty() ? "unnamed" : underscored(source);
  while (is_reserved(name) || !taken_.insert(name).second) name += '_';
  return name;
}

Interface interface_of(const KernelInfo& info) { return Builder().run(info); }

}  // namespace treadle::compiler::metal
