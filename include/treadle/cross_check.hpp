// Checking what a device computes against the CPU, and against itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <treadle/error.hpp>

namespace treadle {

/// One number that came out differently.
struct Discrepancy {
  /// The element of the argument, and the member within it, such as ".position[2]", if it is a struct.
  size_t index = 0;
  std::string member;
  /// From the CPU, or from the first run; and from the device. A `long double` holds any 64-bit integer.
  long double expected = 0, actual = 0;
  /// How many values of the type lie between the two; the most that this holds if one is NaN.
  uint64_t ulp = 0;
};

/// How one argument came out differently.
struct Difference {
  std::string argument;
  /// The elements that differ, and those that it has.
  size_t count = 0, size = 0;
  Discrepancy first, worst;
};

/// What a check of one launch found.
struct CheckReport {
  enum class Verdict {
    agrees,          ///< with the CPU within the tolerance, and with each repeat in every bit
    differs,         ///< from the CPU
    unrepeatable,    ///< from one run to the next
    not_comparable,  ///< for the `reason` given
  };
  std::string kernel, device;
  Verdict verdict = Verdict::agrees;
  std::string reason;
  std::vector<Difference> differences;

  bool is_wrong() const { return verdict == Verdict::differs || verdict == Verdict::unrepeatable; }
  /// The verdict and its details, for people; `text` has the kernel and the device as well.
  std::string summary() const;
  std::string text() const;
};

/// A cross-check found a wrong result.
class WrongResult : public Error {
 public:
  explicit WrongResult(CheckReport report) : Error(report.text()), report(std::move(report)) {}
  CheckReport report;
};

/// How launches are checked. A submission with a checked launch has finished when it returns.
struct CrossCheck {
  /// The share of launches that are checked. The first of each kernel on each device always is.
  double share = 1;
  /// How many more times each of those is run from the same inputs, to see that it gives the same bits.
  uint32_t repeats = 0;
  /// The error allowed in a float, relative to the CPU's value or to the argument's median size if that is larger. By
  /// default 1e-4 for f32, 1e-12 for f64, 4e-3 for f16 and 2e-2 for bf16. Integers must be equal.
  std::optional<double> tolerance;
  /// Whether a wrong result throws `WrongResult` from the call that submitted it.
  bool throws = false;
  /// Gets every report, one at a time, and must not use a device. Without it the log gets each wrong result that is not
  /// thrown, and once for each kernel why it is not comparable.
  std::function<void(const CheckReport&)> on_report;

  /// Every launch.
  static CrossCheck development() { return {}; }
  /// Every launch, with one repeat, and a wrong result throws.
  static CrossCheck testing() { return {1, 1, {}, true, {}}; }
  /// One launch in a thousand.
  static CrossCheck production() { return {1e-3, 0, {}, false, {}}; }
  /// Reads what TREADLE_VALIDATE takes, such as "testing" or "production,share=0.1,repeats=2,tolerance=1e-3". Gives
  /// nothing for "", "0" or "off", and throws `Error` for what it does not know.
  static std::optional<CrossCheck> parse(std::string_view text);
};

/// Switches checking on, or off, for every device. Until this is called TREADLE_VALIDATE decides.
void set_cross_check(std::optional<CrossCheck> check);
/// How launches are being checked, if they are.
std::optional<CrossCheck> cross_check();

}  // namespace treadle
