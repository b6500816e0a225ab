// What the three programs share: their command line, loading a model, and reporting errors.
#pragma once

#include <functional>
#include <iostream>
#include <memory>

#include "files.hpp"
#include "weights.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's, whose header is slow to compile
class App;
}

namespace models {

/// A program that runs one model, with the options --model, --device and --type.
class Program {
 public:
  Program(const std::string& description, std::string usual_model);
  ~Program();

  /// Each adds to the command line: a needed argument, one or more of them, a flag, or a positive number.
  void add(const std::string& name, std::string& value, const std::string& help);
  void add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void add(const std::string& name, bool& flag, const std::string& help);
  void add(const std::string& name, int& number, const std::string& help);

  /// Reads the command line and calls `body`. Returns the exit status.
  int run(int argc, char** argv, const std::function<void()>& body);

  /// One of the model's files.
  nlohmann::json json(const std::string& file) const { return read_json(model_, file); }
  /// A `Model` made of its weights, its configuration and `more`.
  template <class Model>
  Model load(const auto&... more) const {
    const nlohmann::json config = json("config.json");
    return Model(*open_weights(), config, more...);
  }

 private:
  std::unique_ptr<Weights> open_weights() const;

  std::unique_ptr<CLI::App> app_;
  std::string model_, device_, type_;
};

}  // namespace models
