// Catches what a call throws or logs.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <treadle/log.hpp>

namespace treadle::test {

/// The error that `work` throws.
template <class Kind>
Kind thrown_by(auto work) {
  try {
    work();
  } catch (const Kind& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

/// Keeps what is logged while it lives.
struct Notices : std::vector<std::string> {
  Notices() : previous(set_log([this](LogLevel, std::string_view text) { emplace_back(text); })) {}
  Notices(const Notices&) = delete;
  ~Notices() { set_log(previous); }
  LogCallback previous;
};

}  // namespace treadle::test
