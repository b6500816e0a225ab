// The options that every command which compiles a file takes.
#pragma once

#include <CLI/CLI.hpp>

#include "compiler/compiler.hpp"
#include "files.hpp"

namespace treadle::tools {

/// Adds -I and -D to `command`, to be stored in `options`.
inline void add_source_options(CLI::App& command, compiler::Options& options) {
  options.cache = cache_folder();
  command.add_option("-I", options.include_paths, "Search this folder for headers")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_option("-D", options.definitions, "Define a macro")->type_name("NAME[=VALUE]")->allow_extra_args(false);
}

/// Adds --backend likewise.
inline void add_backend_option(CLI::App& command, compiler::Options& options) {
  auto choose = [&options](const std::vector<std::string>& names) {
    for (const std::string& name : names) options.backends.push_back(feature_named(name).value_or(Feature::cpu));
  };
  command
      .add_option_function<std::vector<std::string>>("--backend", choose, "Compile for this back end; by default all")
      ->check(CLI::IsMember({"cpu", "cuda", "vulkan"}))
      ->allow_extra_args(false);
}

}  // namespace treadle::tools
