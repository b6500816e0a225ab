// What has been learned, kept in files between runs of a program.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "orchestrate/costs.hpp"

namespace treadle::detail {

/// What is known of a device, or of a kernel on it.
struct Knowledge {
  /// The maker's name for the device. If another takes its place, the rest is forgotten.
  std::string hardware;
  /// To start the driver, or to load the kernel; zero if unknown.
  double start_seconds = 0;
  /// Of a device; zero if unknown.
  double seconds_per_byte = 0;
  /// Of a kernel.
  CostCurve curve;
};

/// One file of knowledge, by the device's name. Nothing here throws: what cannot be read is learned again, and what
/// cannot be written is only lost.
class Ledger {
 public:
  /// The file in `folder` for `subject` on this machine. It is read if it was written for the same `version`.
  Ledger(const std::filesystem::path& folder, const std::string& subject, size_t version);
  void save() const;

  std::map<std::string, Knowledge> devices;

 private:
  std::filesystem::path path_;
  size_t version_;
};

/// `chosen`, else TREADLE_HISTORY, else the default; empty for none.
std::filesystem::path history_folder(const std::optional<std::string>& chosen);

}  // namespace treadle::detail
