#include "compiler/frontend/hlsl/slangc.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include <fstream>

#include <treadle/error.hpp>

#include "compiler/frontend/spirv/module.hpp"
#include "compiler/installation.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler::hlsl {

namespace {

namespace fs = std::filesystem;

constexpr char prelude[] = {
#include "prelude.slang.inc"
};

constexpr char thin_matrices[] = {
#include "thin_matrices.slang.inc"
};

// Slang drops [WaveSize], and reflects the prelude's attribute.
constexpr std::string_view macros = R"(
#define __WAVE_SIZE(least, most, ...) __WaveSize(least, most)
#define WaveSize(...) __WAVE_SIZE(__VA_ARGS__, __VA_ARGS__, 0)
)";

// The source's name in the folder, which no `#include` of the user's will mean.
const std::string source_name = "treadle_source";

std::string find_slangc(const Source& source) {
  if (auto found = slangc_program()) return *found;
  throw CompileError(source.path.string() + ": error: HLSL needs slangc on the PATH; it comes with the Vulkan SDK");
}

// A make rule's prerequisites.
std::vector<std::string> prerequisites(llvm::StringRef rule) {
  std::vector<std::string> files(1);
  rule = rule.split(": ").second.rtrim();
  for (size_t i = 0; i < rule.size(); ++i) {
    if (rule[i] == ' ')
      files.emplace_back();
    else
      files.back() += rule[(rule[i] == '\\' || rule[i] == '$') && i + 1 < rule.size() ? ++i : i];
  }
  return files;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

bool mentions(const std::string& text, const char* pattern) { return llvm::Regex(pattern).match(text); }

// Slang would pass over `row_major` or `column_major` before the structs of thin_matrices.slang.
void refuse_own_layout(const Source& file, bool row_major) {
  llvm::Regex form(std::string(row_major ? "column" : "row") +
                   "_major[[:space:]]+(half|double|float([0-9]+_t)?)(1x[2-4]|[2-4]x1)");
  if (llvm::SmallVector<llvm::StringRef> found; form.match(file.text, &found))
    throw CompileError(
        fmt::format("{}:{}: error: a matrix of one row or column has the file's layout, and cannot be '{}'",
                    file.path.string(), line_at(file.text, found[0].begin()), found[0].str()));
}

// The swizzles of several elements that `source` uses, such as `_11_13`, for the structs of thin_matrices.slang.
std::string thin_swizzles(const Source& source) {
  static const llvm::Regex form("\\.[[:space:]]*((_m[0-3][0-3]){2,4}|(_[1-4][1-4]){2,4})");
  std::set<llvm::StringRef> names;
  llvm::SmallVector<llvm::StringRef> found;
  for (llvm::StringRef rest = source.text; form.match(rest, &found); rest = rest.substr(found[0].end() - rest.begin()))
    names.insert(found[1]);
  std::string text;
  for (llvm::StringRef name : names) {
    const size_t count = name.count('_'), width = name.size() / count;
    text += fmt::format("SWIZZLE({}, {}", name.str(), count);
    for (size_t i = 0; i < count; ++i) {
      const char first = width == 4 ? '0' : '1';
      text += fmt::format(", {}, {}", name[(i + 1) * width - 2] - first, name[(i + 1) * width - 1] - first);
    }
    text += ")\n";
  }
  return text;
}

// One run of slangc, in a folder of its own. The source may be in no file, so it is written there too.
class Job {
 public:
  Job(const Source& source, const Options& options) : source_(source), words_{find_slangc(source)} {
    llvm::SmallString<128> made;
    if (std::error_code error = llvm::sys::fs::createUniqueDirectory("treadle", made))
      throw CompileError("cannot make a temporary folder: " + error.message());
    folder_ = made.c_str();
    // Slang has no two-word types. The columns of what follows stay as they were.
    write(source_name, replaced(source.text, "unsigned int ", "uint         "));
    import("treadle_prelude", {prelude, sizeof prelude});
    add({folder_ / "shader.slang", "-target", "spirv", "-O0", "-g1", "-diagnostic-color", "never", "-o",
         folder_ / "code", "-reflection-json", folder_ / "reflection", "-depfile", folder_ / "rule"});
    // Direct3D's layout and enums, and every declared resource.
    add({"-fvk-use-dx-layout", "-matrix-layout-column-major", "-unscoped-enum", "-preserve-params",
         "-fvk-use-entrypoint-name"});
    // A `register` without a Vulkan binding, two at one binding, and implicit conversions are all ordinary HLSL.
    add({"-warnings-disable", "39001,39029,30081", "-I", fs::absolute(source.path).parent_path()});
    for (const std::string& path : options.include_paths) add({"-I", path});
    for (const std::string& definition : options.definitions)
      add({"-D" + definition + (definition.find('=') == std::string::npos ? "=1" : "")});
  }
  Job(const Job&) = delete;
  ~Job() { std::ignore = llvm::sys::fs::remove_directories(folder_.string()); }

  void add(std::initializer_list<std::string> words) { words_.insert(words_.end(), words); }

  void import(const std::string& name, std::string_view text) {
    write(name + ".slang", text);
    imports_ += "import " + name + ";\n";
  }

  // Returns whether slangc succeeded.
  bool run() {
    write("shader.slang", imports_ + std::string(macros) + "#include \"" + source_name + "\"\n");
    std::string log = folder_ / "log", failure;
    fs::remove(log);
    int status = llvm::sys::ExecuteAndWait(words_[0], std::vector<llvm::StringRef>(words_.begin(), words_.end()),
                                           std::nullopt, {llvm::StringRef(), log, log}, 0, 0, &failure);
    messages = replaced(read("log"), folder_ / source_name, source_.path);
    if (!failure.empty()) messages += source_.path.string() + ": error: slangc failed: " + failure;
    return status == 0;
  }

  const std::string& program() const { return words_[0]; }

  // The source and the files that it includes.
  std::vector<Source> sources() const {
    std::vector<Source> files{source_};
    for (const std::string& file : prerequisites(read("rule")))
      if (fs::exists(file) && !fs::equivalent(fs::absolute(file).parent_path(), folder_))
        files.push_back(read_source(fs::absolute(file)));
    return files;
  }

  Compiled result() const {
    // Slang leaves vectors of bools in buffers, which SPIR-V forbids and the reader lays out as HLSL does.
    Compiled compiled{{spirv::words_of(read_source(folder_ / "code")), source_.path, /*validate=*/false},
                      nlohmann::json::parse(read("reflection"))};
    for (auto& [id, file] : compiled.binary.strings) {
      fs::path name = fs::path(file).filename();
      if (name == source_name) file = source_.path;
      if (name.string().starts_with("treadle_") && name.extension() == ".slang")
        compiled.binary.library_files.insert(id);
    }
    return compiled;
  }

  std::string messages;

 private:
  std::string read(const std::string& name) const { return read_source(folder_ / name).text; }
  void write(const std::string& name, std::string_view text) const {
    std::ofstream(folder_ / name, std::ios::binary) << text;
  }

  const Source& source_;
  fs::path folder_;
  std::vector<std::string> words_;
  std::string imports_;
};

}  // namespace

Compiled run_slangc(const Source& source, const Options& options, Output& output) {
  Job job(source, options);
  bool good = job.run();
  // Slang's messages show these two wherever they are, and only where no `#if` rules them out.
  bool row_major = mentions(job.messages, "pack_matrix *\\( *row_major");
  bool thin = mentions(job.messages, "matrices with 1 column or row");
  if (row_major && mentions(job.messages, "pack_matrix *\\( *column_major"))
    throw CompileError(job.messages + source.path.string() +
                       ": error: #pragma pack_matrix sets the whole file's layout, and cannot change it");
  if (row_major) job.add({"-matrix-layout-row-major", "-D__ROW_MAJOR", "-warnings-disable", "15601"});
  if (thin)
    job.import("treadle_thin_matrices", std::string(thin_matrices, sizeof thin_matrices) + thin_swizzles(source));
  if (row_major || thin) good = job.run();
  if (mentions(job.messages, "contains no exported symbols"))
    throw CompileError(source.path.string() + ": error: there is no compute shader; give a function [numthreads]");
  if (!good) throw CompileError(llvm::StringRef(job.messages).rtrim().str());
  output.warnings += job.messages;
  Compiled compiled = job.result();
  // Slang lays out push constants as a constant buffer, and DXC as a structured one. Offsets that are given must stay.
  compiled.binary.packs_push_constants = true;
  for (const Source& file : job.sources()) {
    if (thin) refuse_own_layout(file, row_major);
    if (mentions(file.text, "vk::offset")) compiled.binary.packs_push_constants = false;
    if (file.path != source.path) output.dependencies.push_back(file.path);
  }
  output.dependencies.push_back(job.program());
  return compiled;
}

}  // namespace treadle::compiler::hlsl
