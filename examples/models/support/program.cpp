#include "program.hpp"

#include <CLI/CLI.hpp>

#include "safetensors.hpp"

namespace models {

Program::Program(const std::string& description, std::string usual_model)
    : app_(std::make_unique<CLI::App>(description)), model_(std::move(usual_model)) {
  app_->add_option("--model", model_, "A folder, or a model on the Hugging Face hub")->capture_default_str();
  app_->add_option("--device", device_, "Such as cpu or vulkan:1");
  app_->add_option("--type", type_, "By default f16 on a GPU, and otherwise f32")
      ->check(CLI::IsMember({"f32", "f16", "bf16"}));
}

Program::~Program() = default;

void Program::add(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required(!name.starts_with('-'));
}

void Program::add(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  // CLI11 would otherwise split a text such as "[a,b]".
  app_->add_option(name, values, help)->required()->allow_extra_args(false)->expected(1, -1);
}

void Program::add(const std::string& name, bool& flag, const std::string& help) { app_->add_flag(name, flag, help); }

void Program::add(const std::string& name, int& number, const std::string& help) {
  app_->add_option(name, number, help)->check(CLI::PositiveNumber);
}

int Program::run(int argc, char** argv, const std::function<void()>& body) try {
  app_->parse(argc, argv);
  body();
  return 0;
} catch (const CLI::ParseError& error) {
  return app_->exit(error) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

std::unique_ptr<Weights> open_weights(const std::string& model, const treadle::Device& device,
                                      const std::string& type) {
  using enum treadle::DType;
  const auto kind = device.info().kind;
  const auto usual = kind == treadle::DeviceKind::discrete || kind == treadle::DeviceKind::integrated ? f16 : f32;
  const auto chosen = type.empty() ? usual : type == "f32" ? f32 : type == "f16" ? f16 : bf16;
  return std::make_unique<Safetensors>(find_file(model, "model.safetensors"), device, chosen);
}

}  // namespace models
