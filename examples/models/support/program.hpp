// What the programs share: their command line, loading a model, and reporting errors.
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

/// A model's weights on `device`, as "f32", "f16" or "bf16": by default f16 on a GPU, and otherwise f32.
std::unique_ptr<Weights> open_weights(const std::string& model, const treadle::Device& device, const std::string& type);

/// A program that runs one model, with the options --model, --device and --type.
class Program {
 public:
  Program(const std::string& description, std::string usual_model);
  ~Program();

  /// Each adds to the command line: a text, needed unless its name starts with a dash; one or more texts; a flag; or
  /// a positive number.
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
    return Model(*open_weights(model_, treadle::Device::open(device_), type_), config, more...);
  }

  /// What the options said.
  const std::string& model() const { return model_; }
  const std::string& device() const { return device_; }
  const std::string& type() const { return type_; }

 private:
  std::unique_ptr<CLI::App> app_;
  std::string model_, device_, type_;
};

}  // namespace models
