// What the programs in this folder share: the options that say how to read a source, and how they end.
#pragma once

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <treadle/error.hpp>
#include <treadle/language.hpp>

namespace treadle::tools {

/// Reads `X[,Y[,Z]]`. Throws `Error`, naming `option`.
template <class T>
std::array<T, 3> parse_axes(const std::string& text, const char* option) {
  std::vector<std::string> words = CLI::detail::split(text, ',');
  std::array<T, 3> sizes{1, 1, 1};
  for (size_t axis = 0; axis < words.size(); ++axis)
    if (axis >= sizes.size() || !CLI::detail::lexical_cast(words[axis], sizes[axis]) || words[axis].empty())
      throw Error(fmt::format("{} takes one to three counts, such as 16,16, and was given '{}'", option, text));
  return sizes;
}

/// Adds an option that takes one word each time it is given, and calls `take` with each.
inline CLI::Option* add_repeated(CLI::App& command, const char* name, const char* form, const char* help,
                                 std::function<void(const std::string&)> take) {
  auto take_all = [take = std::move(take)](const std::vector<std::string>& words) {
    std::ranges::for_each(words, take);
  };
  return command.add_option_function<std::vector<std::string>>(name, take_all, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

/// Adds the file and the options for reading it. `options` is a `CompileOptions` or the compiler's own.
void add_source_options(CLI::App& command, std::filesystem::path& file, Language& language, std::string& entry,
                        auto& options) {
  command.add_option("file", file, "A kernel file in any language, or a .treadle bundle")->required();
  command.add_option("--entry", entry, "The kernel to use, if the file has several")->type_name("NAME");
  add_repeated(command, "-x,--language", "NAME", "By default the extension or the content decides",
               [&language](const std::string& name) { language = language_named(name).value_or(Language::Auto); })
      ->transform(CLI::IsMember(std::vector<std::string>(std::begin(language_names), std::end(language_names)),
                                CLI::ignore_case));
  add_repeated(command, "-I,--include", "DIR", "Search this folder for headers",
               [&options](const std::string& folder) { options.include_paths.push_back(folder); });
  add_repeated(command, "-D,--define", "NAME[=VALUE]", "Define a macro",
               [&options](const std::string& macro) { options.definitions.push_back(macro); });
  command.add_flag("-g,--debug", options.debug, "Build the CPU's code for a debugger, and check it for races");
  add_repeated(command, "--constant", "NAME=VALUE", "Set a specialisation constant, by its name or its id",
               [&options](const std::string& setting) {
                 size_t equals = setting.find('=');
                 if (equals == setting.npos) throw Error("a constant is set as NAME=VALUE, not '" + setting + "'");
                 options.constants[setting.substr(0, equals)] = setting.substr(equals + 1);
               });
}

/// Reads the command line, which runs the callbacks, and returns the exit status: 1 after printing any error.
inline int run_program(CLI::App& app, int argc, char** argv) try {
  app.parse(argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw Error("cannot write the output");
  return 0;
} catch (const CLI::ParseError& error) {
  return app.exit(error) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::string_view cause = error.what();
  bool labelled = cause.find("error: ") != cause.npos || cause.starts_with("error");
  fmt::print(stderr, "{}{}\n", labelled ? "" : "error: ", cause);
  return 1;
}

}  // namespace treadle::tools
