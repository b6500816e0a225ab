// A file is "\x93NUMPY", two bytes of version, the header's length in two bytes (four from version 2), a Python dict
// such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, and the elements.
#include "cli/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "cli/text.hpp"

namespace treadle::tools {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// NumPy's code for each DType, in its order. It has no bf16.
constexpr std::string_view codes[] = {"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "", "f4", "f8"};

// What stands between `open` and one of `close` after the key.
std::string_view field(std::string_view header, const std::string& key, std::string_view open, const char* close) {
  std::string_view rest = header.substr(std::min(header.find("'" + key + "':"), header.size()));
  if (!consume(rest, "'" + key + "':")) throw Error("its header has no " + key);
  while (consume(rest, " ")) continue;
  if (!consume(rest, open)) throw Error(key == "descr" ? "it does not hold plain numbers" : "its header has no " + key);
  return rest.substr(0, rest.find_first_of(close));
}

// From the first axis fastest to the last axis fastest.
std::string transposed(const std::string& bytes, const std::vector<size_t>& shape, size_t item) {
  std::string result;
  for (size_t index = 0; index < bytes.size() / item; ++index) {
    size_t source = 0, rest = index;
    for (size_t axis = shape.size(); axis-- > 0;) {
      source = source * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    result.append(bytes, source * item, item);
  }
  return result;
}

Array parse(std::string_view file) {
  if (!consume(file, magic) || file.size() < 6) throw Error("it is not a .npy file");
  size_t length = 0, length_bytes = file[0] == 1 ? 2 : 4;
  for (size_t i = 0; i < length_bytes; ++i) length |= size_t{static_cast<uint8_t>(file[2 + i])} << (8 * i);
  std::string_view header = file.substr(2 + length_bytes, length), description = field(header, "descr", "'", "'");
  if (description.size() < 2) throw Error("it does not hold plain numbers");

  std::string_view code = description.substr(1);
  bool complex = code == "c8" || code == "c16";
  const auto* found = std::ranges::find(codes, complex ? (code == "c8" ? "f4" : "f8") : code);
  if (found == std::end(codes))
    throw Error("it holds '" + std::string(description) + "', which is no type that a kernel has");
  Array array{static_cast<DType>(found - codes),
              {},
              std::string(file.substr(std::min(2 + length_bytes + length, file.size())))};

  for (std::string_view extent : split(field(header, "shape", "(", ")"), ',')) {
    std::optional<size_t> count = parse_count(extent);
    if (count) array.shape.push_back(*count);
    if (!count && !extent.empty()) throw Error("its shape is impossible");
  }
  size_t width = size_of(array.type), item = complex ? 2 * width : width, expected = product(array.shape, item);
  if (array.bytes.size() != expected)
    throw Error(fmt::format("its shape needs {} bytes, and it has {}", expected, array.bytes.size()));

  if (description[0] == '>')
    for (char* number = array.bytes.data(); number != array.bytes.data() + expected; number += width)
      std::reverse(number, number + width);
  if (field(header, "fortran_order", "", ", }") == "True") array.bytes = transposed(array.bytes, array.shape, item);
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
                                   codes[static_cast<size_t>(array.type)], fmt::join(array.shape, ", "));
  // The elements start at a multiple of 64, after ten bytes of preamble and a line's end.
  header.resize((header.size() + 11 + 63) / 64 * 64 - 11, ' ');
  header += '\n';
  std::string preamble{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  write_file(path, std::string(magic) + preamble + header + array.bytes);
}

}  // namespace treadle::tools
