// A file is "\x93NUMPY", two bytes of version, the header's length in two bytes (four from version 2), a Python dict
// such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, and the elements.
#include "cli/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "files.hpp"

namespace treadle::tools {
namespace {

using llvm::StringRef;

constexpr StringRef magic = "\x93NUMPY";

// NumPy's code for each DType, in its order. It has no bf16.
constexpr StringRef codes[] = {"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "", "f4", "f8"};

StringRef field(StringRef header, const std::string& key, const std::string& pattern) {
  llvm::SmallVector<StringRef> groups;
  if (!llvm::Regex("'" + key + "': *" + pattern).match(header, &groups))
    throw Error(key == "descr" ? "it does not hold plain numbers" : "its header has no " + key);
  return groups[1];
}

// From the first axis fastest to the last axis fastest.
std::string transposed(const std::string& bytes, const std::vector<size_t>& shape, size_t item) {
  std::string result;
  for (size_t index = 0; index < bytes.size() / item; ++index) {
    size_t source = 0, rest = index;
    for (size_t extent : llvm::reverse(shape)) {
      source = source * extent + rest % extent;
      rest /= extent;
    }
    result.append(bytes, source * item, item);
  }
  return result;
}

Array parse(StringRef file) {
  if (!file.consume_front(magic) || file.size() < 6) throw Error("it is not a .npy file");
  size_t length = 0, length_bytes = file[0] == 1 ? 2 : 4;
  for (size_t i = 0; i < length_bytes; ++i) length |= size_t{static_cast<uint8_t>(file[2 + i])} << (8 * i);
  StringRef header = file.substr(2 + length_bytes, length), description = field(header, "descr", "'([<>|=][^']+)'");

  StringRef code = description.drop_front();
  bool complex = code == "c8" || code == "c16";
  const StringRef* found = llvm::find(codes, complex ? (code == "c8" ? "f4" : "f8") : code);
  if (found == std::end(codes)) throw Error("it holds '" + description.str() + "', which is no type that a kernel has");
  Array array{static_cast<DType>(found - codes), {}, file.substr(2 + length_bytes + length).str()};

  llvm::SmallVector<StringRef> extents;
  llvm::SplitString(field(header, "shape", "\\(([0-9, ]*)\\)"), extents, ", ");
  size_t width = size_of(array.type), item = complex ? 2 * width : width, expected = item;
  for (StringRef extent : extents) {
    if (extent.getAsInteger(10, array.shape.emplace_back())) throw Error("its shape is impossible");
    expected = llvm::SaturatingMultiply(expected, array.shape.back());
  }
  if (array.bytes.size() != expected)
    throw Error(fmt::format("its shape needs {} bytes, and it has {}", expected, array.bytes.size()));

  if (description[0] == '>')
    for (char* number = array.bytes.data(); number != array.bytes.data() + expected; number += width)
      std::reverse(number, number + width);
  if (field(header, "fortran_order", "(True|False)") == "True")
    array.bytes = transposed(array.bytes, array.shape, item);
  if (complex) array.shape.push_back(2);
  return array;
}

}  // namespace

Array read_npy(const std::filesystem::path& path) {
  std::string file = read_file(path);
  try {
    return parse(file);
  } catch (const Error& error) {
    throw Error("cannot read " + path.string() + ": " + error.what());
  }
}

void write_npy(const std::filesystem::path& path, const Array& array) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},), }}",
                                   codes[static_cast<size_t>(array.type)].str(), fmt::join(array.shape, ", "));
  // The elements start at a multiple of 64, after ten bytes of preamble and a line's end.
  header.resize(llvm::alignTo(header.size() + 11, 64) - 11, ' ');
  header += '\n';
  std::string preamble{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  write_file(path, magic.str() + preamble + header + array.bytes);
}

}  // namespace treadle::tools
