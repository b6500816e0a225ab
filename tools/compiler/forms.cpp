// Other forms of a file's kernels: code for one back end, which a device of that back end runs in place of generated
// code.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include <treadle/error.hpp>

#include "compiler/jobs.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;

// Whether a form's parameter can read what a launch gives for the kernel's.
bool suits(const TypeInfo& form, const TypeInfo& own) {
  if (own.kind == Kind::span)
    return form.kind == Kind::span && (form.untyped || form.members[0].size == own.members[0].size);
  if (holds_spans(own)) return false;
  if (form.kind == Kind::span) return form.untyped && own.size == sizeof(uint64_t);
  return form.size == own.size && (form.untyped || form.dtype == own.dtype);
}

// Why the form cannot stand for the kernel, or nothing.
std::string mismatch(const KernelInfo& form, const KernelInfo& own) {
  if (form.parameters.size() != own.parameters.size())
    return fmt::format("it has {} parameters, not {}", form.parameters.size(), own.parameters.size());
  for (size_t i = 0; i < own.parameters.size(); ++i)
    if (!suits(form.parameters[i], own.parameters[i]))
      return fmt::format("it takes {} for {}, which is {}", form.parameters[i].spelling, own.parameters[i].name,
                         own.parameters[i].spelling);
  if (!form.slots.empty() && !own.slots.empty() && form.slots != own.slots) return "its bindings differ";
  if (!own.whole_groups) return "it runs whole groups, so the kernel must declare its group's size too";
  if (!form.group_guessed && form.group_size != own.group_size)
    return fmt::format("its group is {}, not {}", fmt::join(form.group_size, ","), fmt::join(own.group_size, ","));
  return {};
}

void add_form(bundle::Kernel& kernel, const bundle::Kernel& form, const std::string& file) {
  std::string problem = std::ranges::all_of(form.images, &bundle::Image::native) ? mismatch(form.info, kernel.info)
                                                                                 : "it is not PTX, a cubin or WGSL";
  if (!problem.empty())
    throw CompileError(fmt::format("{}: this cannot be a form of {}: {}", file, kernel.info.name, problem));
  if (kernel.info.slots.empty()) kernel.info.slots = form.info.slots;
  // WGSL says what it writes. PTX does not, and may write whatever the kernel's types allow.
  for (const TypeInfo& parameter : kernel.info.parameters) {
    auto buffer = std::ranges::find(kernel.info.buffers, parameter.offset, &BufferInfo::offset);
    if (buffer == kernel.info.buffers.end()) continue;
    buffer->reads = true;
    buffer->writes |= !parameter.members[0].spelling.starts_with("const ") &&
                      (form.info.slots.empty() || form.info.buffers[buffer - kernel.info.buffers.begin()].writes);
  }
  kernel.images.insert(kernel.images.begin(), form.images.begin(), form.images.end());
}

}  // namespace

void add_forms(compiler::Output& output, const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& file : std::views::reverse(files)) {
    compiler::Output forms = compiler::compile(file);
    output.dependencies.push_back(std::filesystem::absolute(file));
    bool used = false;
    for (bundle::Kernel& kernel : output.kernels)
      for (const bundle::Kernel& form : forms.kernels)
        if (form.info.name == kernel.info.name || (forms.kernels.size() == 1 && output.kernels.size() == 1))
          add_form(kernel, form, file), used = true;
    if (!used)
      throw CompileError(file.string() + ": none of its kernels has the name of one that it could be a form of");
  }
}

}  // namespace treadle::tools
