// A SPIR-V module, validated and sorted into its parts.
#pragma once

#include <spirv/unified1/spirv.hpp11>

#include <map>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::compiler::spirv {

using Id = uint32_t;
using spv::Decoration;
using spv::Op;

/// Something wrong with the instruction being read. It reaches the user as a `CompileError` at that line.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Something valid that Treadle cannot run. It reaches the user as `Unsupported`.
struct Missing {
  std::string capability, found;
};

/// A place in the shader's source.
struct Position {
  /// A key of `Binary::strings`, or 0 in a module without lines.
  Id file = 0;
  uint32_t line = 0, column = 0;
};

/// One instruction.
struct Instruction {
  Op op = Op::OpNop;
  Id type = 0, result = 0;
  /// The operands that follow the type and the result.
  std::vector<uint32_t> words;
  Position position;

  /// Throws `Invalid` past the end.
  uint32_t operator[](size_t index) const;
  /// The operands from `index` on.
  std::span<const uint32_t> from(size_t index) const;
  /// The string that starts at `index`.
  std::string text(size_t index) const;
};

/// A function's definition.
struct Function {
  Id result_type = 0;
  std::vector<Id> parameters;
  std::vector<std::vector<Instruction>> blocks;
  /// Each block's index, by its label.
  std::map<Id, size_t> labels;
  /// Every id that an instruction in it mentions.
  std::set<Id> mentions;
  /// Its first line.
  Position position;
};

/// A compute shader.
struct EntryPoint {
  std::string name;
  Id function = 0;
};

/// The element of a typed or byte-address buffer.
struct Format {
  DType dtype;
  uint32_t channels = 1;
};

/// A module.
struct Binary {
  /// Stands for a whole object where a member's index could.
  static constexpr uint32_t whole = UINT32_MAX;

  /// Throws `CompileError`, naming `path`, unless `words` are a valid module with a compute shader.
  Binary(const std::vector<uint32_t>& words, std::string path, bool validate = true);

  /// The first value of a decoration, or 0 if it takes none.
  std::optional<uint32_t> decoration(Id id, Decoration kind, uint32_t member = whole) const;
  /// The name in the source, or nothing.
  std::string name(Id id, uint32_t member = whole) const;
  /// The ids that `function` mentions, itself or through the functions that it calls.
  std::set<Id> reach(Id function) const;
  /// The file and line of `position`.
  SourceLine line(const Position& position) const;

  std::string path;
  std::vector<EntryPoint> entries;
  /// Execution modes.
  std::vector<Instruction> modes;
  /// Types, constants and variables, each after those that it uses.
  std::vector<Instruction> globals;
  std::map<Id, Function> functions;
  /// File names and the names of extended instruction sets.
  std::map<Id, std::string> strings;
  std::map<std::pair<Id, uint32_t>, std::string> names;
  std::map<std::tuple<Id, uint32_t, Decoration>, uint32_t> decorations;

  // What a source language knows and SPIR-V does not say.

  /// The elements of buffers, by variable.
  std::map<Id, Format> formats;
  /// The keys of `strings` that name files which are not the user's. Their lines count as that of the call.
  std::set<Id> library_files;
  /// Whether variables at one binding are different buffers unless they also share a name.
  bool bindings_may_collide = false;
  /// Whether push constants have no padding, whatever their offsets say.
  bool packs_push_constants = false;
};

}  // namespace treadle::compiler::spirv
