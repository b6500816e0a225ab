// A cubin is an ELF file. A kernel is a function whose symbol is marked as an entry, and the section .nv.info.SYMBOL
// lists its attributes: each is a byte of format, a byte of kind and two bytes that, in the long format, count those
// that follow.
#include <fmt/format.h>
#include <llvm/Object/ELF.h>

#include <treadle/error.hpp>

#include "compiler/frontend/ptx/native.hpp"

namespace treadle::compiler {

using namespace llvm;
using support::endian::read16le;
using support::endian::read32le;

namespace {

constexpr uint8_t entry_mark = 0x10, long_format = 4;
constexpr uint8_t most_threads = 0x05, required_threads = 0x10, parameter = 0x17, large_parameter = 0x45;

// No kernel takes more parameters than it may take bytes of them.
constexpr uint16_t max_parameters = 4096;

class Cubin {
 public:
  explicit Cubin(const Source& source) : file_(source.path), elf_(take(object::ELF64LEFile::create(source.text))) {
    if (!elf_.getHeader().checkMagic() || elf_.getHeader().e_machine != ELF::EM_CUDA)
      throw CompileError(file_ + ": error: this is a program or an object file for another processor, and no cubin");
  }

  std::string architecture() const {
    const auto& header = elf_.getHeader();
    unsigned shift = header.e_ident[ELF::EI_ABIVERSION] >= ELF::ELFABIVERSION_CUDA_V2 ? +ELF::EF_CUDA_SM_OFFSET : 0;
    return fmt::format("sm_{}", header.e_flags >> shift & ELF::EF_CUDA_SM);
  }

  std::vector<NativeKernel> kernels() const {
    StringMap<ArrayRef<uint8_t>> attributes;
    for (const auto& section : take(elf_.sections()))
      if (StringRef name = take(elf_.getSectionName(section)); name.consume_front(".nv.info."))
        attributes[name] = take(elf_.getSectionContents(section));
    std::vector<NativeKernel> kernels;
    for (const auto& section : take(elf_.sections()))
      if (section.sh_type == ELF::SHT_SYMTAB)
        for (const auto& symbol : take(elf_.symbols(&section)))
          if (symbol.getType() == ELF::STT_FUNC && (symbol.st_other & entry_mark)) {
            StringRef name = take(symbol.getName(take(elf_.getStringTableForSymtab(section))));
            kernels.push_back(read_kernel(name, attributes.lookup(name)));
          }
    return kernels;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw CompileError(file_ + ": error: the cubin is damaged: " + cause);
  }

  template <class T>
  T take(Expected<T> value) const {
    if (!value) refuse(toString(value.takeError()));
    return std::move(*value);
  }

  NativeKernel read_kernel(StringRef symbol, ArrayRef<uint8_t> rest) const {
    NativeKernel kernel{.symbol = symbol.str()};
    while (rest.size() >= 4) {
      size_t length = rest[0] == long_format ? read16le(&rest[2]) : 0;
      if (rest.size() < 4 + length) refuse("an attribute is cut short");
      if (length == 12) read_attribute(rest[1], &rest[4], kernel);
      rest = rest.drop_front(4 + length);
    }
    if (any_of(kernel.parameters, [](const TypeInfo& type) { return type.size == 0; }))
      refuse("a parameter is missing");
    return kernel;
  }

  // All that matter have three words. A parameter's are an index, its place in the list and its offset, and its size.
  void read_attribute(uint8_t kind, const uint8_t* value, NativeKernel& kernel) const {
    std::array<uint32_t, 3> words{read32le(value), read32le(value + 4), read32le(value + 8)};
    if (kind == required_threads) kernel.group_size = words;
    if (kind == most_threads) kernel.most_threads = uint64_t{words[0]} * words[1] * words[2];
    if (kind != parameter && kind != large_parameter) return;
    uint16_t place = words[1], size = kind == parameter ? words[2] >> 18 : words[2];
    if (place >= max_parameters) refuse("a parameter's place is impossible");
    kernel.parameters.resize(std::max<size_t>(kernel.parameters.size(), place + 1));
    kernel.parameters[place] = native_parameter(size);
  }

  std::string file_;
  object::ELF64LEFile elf_;
};

}  // namespace

Program parse_cubin(const Source& source, const Options& options, LLVMContext&, Output&) {
  Cubin cubin(source);
  return native_program(source, options, cubin.architecture(), cubin.kernels());
}

}  // namespace treadle::compiler
