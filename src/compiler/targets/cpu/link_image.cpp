#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Object/ObjectFile.h>

#include <deque>

#include <treadle/error.hpp>

#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Gives LLVM's linker memory for each section, and no symbols from outside.
class Sections : public RuntimeDyld::MemoryManager, public LegacyJITSymbolResolver {
 public:
  struct Section {
    std::string bytes;
    unsigned alignment;
  };
  // The code first.
  std::deque<Section> sections;

  uint8_t* allocateCodeSection(uintptr_t size, unsigned alignment, unsigned, StringRef) override {
    return memory_of(sections.emplace_front(Section{std::string(size, '\0'), alignment}));
  }
  uint8_t* allocateDataSection(uintptr_t size, unsigned alignment, unsigned, StringRef, bool) override {
    return memory_of(sections.emplace_back(Section{std::string(size, '\0'), alignment}));
  }
  void registerEHFrames(uint8_t*, uint64_t, size_t) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string*) override { return false; }
  JITSymbol findSymbol(const std::string&) override { return nullptr; }
  JITSymbol findSymbolInLogicalDylib(const std::string&) override { return nullptr; }

 private:
  static uint8_t* memory_of(Section& section) { return reinterpret_cast<uint8_t*>(section.bytes.data()); }
};

}  // namespace

std::string link_image(const std::string& object) {
  const auto file = cantFail(object::ObjectFile::createObjectFile(MemoryBufferRef(object, "kernel")));
  StringRef entry;
  for (const object::SymbolRef& symbol : file->symbols()) {
    const uint32_t flags = cantFail(symbol.getFlags());
    if ((flags & object::SymbolRef::SF_Undefined) != 0)
      throw CompileError("internal error: CPU code calls " + cantFail(symbol.getName()).str());
    if ((flags & object::SymbolRef::SF_Global) != 0) entry = cantFail(symbol.getName());
  }

  Sections memory;
  RuntimeDyld linker(memory, memory);
  linker.loadObject(*file);
  // The code is position-independent, so linking it at address zero serves for every page.
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (const Sections::Section& section : memory.sections) {
    offsets.push_back(alignTo(end, std::max(section.alignment, 1U)));
    linker.mapSectionAddress(section.bytes.data(), offsets.back());
    end = offsets.back() + section.bytes.size();
  }
  if (linker.getSymbol(entry).getAddress() != 0)
    throw CompileError("internal error: CPU code does not start with its entry");
  linker.resolveRelocations();
  if (linker.hasError()) throw CompileError("internal error: " + linker.getErrorString().str());

  std::string image(end, '\0');
  for (const auto [section, offset] : zip(memory.sections, offsets))
    image.replace(offset, section.bytes.size(), section.bytes);
  return image;
}

}  // namespace treadle::compiler::cpu
