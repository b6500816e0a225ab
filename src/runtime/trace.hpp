// TREADLE_TRACE=FILE: what the host and the devices did and when, in the Trace Event format that Perfetto opens.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "runtime/backend.hpp"

namespace treadle::detail::trace {

/// Opens the file, if one is named.
bool start();

/// Whether there is a trace. Nothing else here may be called without one, but `Span`.
inline bool is_on() {
  static const bool on = start();
  return on;
}

/// Seconds since the trace began.
double now();

/// What a slice of the trace says of itself.
struct Label {
  std::string name;
  const char* category = "host";
  /// The members of a JSON object.
  std::string details{};
};

/// The label of a launch, whose argument block is `block`.
Label label_of(const Program& program, const std::byte* block);
/// The label of any command of `script` but a `Stamp`.
Label label_of(const Command& command, Script& script);

/// Adds a slice to this thread's track, from `begin` until now.
void add_slice(const Label& label, double begin);

/// Adds to the track of `device` the commands of a finished script that lie between stamps. The device's clock gives
/// their lengths; they start when the script was `submitted`, or else where the track ends.
void add_script(const std::string& device, Backend& backend, Script& script, double submitted);

/// Adds a point to the graph of a device's memory.
void add_memory(const std::string& device, size_t in_use, size_t reserved);

/// A slice of this thread's track that lasts as long as this object. `make_label` is called only for a trace.
template <class MakeLabel>
class Span {
 public:
  explicit Span(MakeLabel make_label) : make_label_(make_label), begin_(is_on() ? now() : -1) {}
  Span(const Span&) = delete;
  ~Span() {
    if (begin_ >= 0) [[unlikely]]
      add_slice(make_label_(), begin_);
  }

 private:
  MakeLabel make_label_;
  double begin_;
};

}  // namespace treadle::detail::trace
