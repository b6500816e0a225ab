// What the program in cluster.md leaves to its reader.
#pragma once

#include <print>

#include <treadle/cluster.hpp>

#include "kernels.treadle.hpp"

/// Gives twice a text's length.
class Embed final : public treadle::Operation<std::string, std::vector<float>> {
 public:
  Embed(treadle::Device device, const std::string& /*model*/) : Operation("embed"), device_(std::move(device)) {}
  ~Embed() override { close(); }

 private:
  std::vector<float> on_execute(const std::string& text, std::stop_token) override {
    if (text.empty()) throw treadle::Error("the text is empty");
    std::vector<float> length{float(text.size())}, result(1);
    treadle::run(device_, kernels::twice, 1, length, result);
    return result;
  }

  treadle::Device device_;
};

inline const std::vector<std::string> texts{"one", ""}, lines{"two", "three"};

inline void save(const std::vector<float>& vector) { std::println("saved {}", vector[0] / 2); }
