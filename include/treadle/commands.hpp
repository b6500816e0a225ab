// Work recorded for a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include <treadle/arguments.hpp>
#include <treadle/buffer.hpp>
#include <treadle/module.hpp>

namespace treadle {

class Device;

namespace detail {

class Queue;
struct Recording;

/// How far a recording has got.
struct RecordingSize {
  size_t commands, blocks, uses, patches, deliveries, kept;
};

/// Whether `T` is host memory where a kernel's parameter `Arg` takes a buffer.
template <class T, class Arg>
inline constexpr bool on_host = false;
template <class T, class Element>
inline constexpr bool on_host<T, Span<Element>> = std::is_convertible_v<T&, std::span<Element>>;
template <class T, class Element, size_t Rank>
inline constexpr bool on_host<mdspan<T, Rank>, MdSpan<Element, Rank>> = true;

/// Whether a call needs more than the conversions of a plain call: it has a `Param`, or host memory to refuse.
template <class Given, class Arg>
inline constexpr bool special = std::is_base_of_v<AnyParam, Given> || on_host<Given, Arg>;

/// The bytes of `count` elements. Throws `OutOfMemory` if no `size_t` holds them.
size_t bytes_of(size_t count, size_t element_size);

}  // namespace detail

/// A number of workgroups: a `Grid`, or three numbers that the device reads from a buffer when it gets there.
struct Groups {
  template <std::integral... Count>
  Groups(Count... count) : grid(count...) {}
  Groups(Grid grid) : grid(grid) {}
  /// `counts` starts with x, y and z, each within the device's `Limits::group_count`.
  Groups(const Buffer<uint32_t>& counts, size_t shared_bytes = 0)
      : grid(Grid(1).with_shared(shared_bytes)), counts(counts.slice(0, 3)) {}

  Grid grid;
  Buffer<uint32_t> counts;
};

/// The moment when a device had finished every earlier command.
class Timestamp {
 public:
  /// The time since `earlier`, of the same recording, in its latest submission. Waits for that to finish.
  double seconds_since(const Timestamp& earlier) const;

 private:
  friend class Commands;
  Timestamp() = default;
  std::shared_ptr<detail::Queue> queue_;
  std::shared_ptr<detail::Recording> recording_;
  uint32_t index_ = 0;
};

/// Commands that behave as if run in order, and can be submitted any number of times. One thread records at a time.
/// A call that throws records nothing.
class Commands {
 public:
  Commands(Commands&&) noexcept = default;
  Commands& operator=(Commands&& other) noexcept;
  ~Commands();

  /// Runs `threads` threads, or the whole groups that cover them if the kernel declares its group.
  template <class... Args>
  void launch(Kernel<Args...> kernel, Grid threads, const std::type_identity_t<Args>&... args) {
    launch(Arguments(kernel, args...), threads);
  }
  template <class... Args, detail::ArgumentFor<Args>... Given>
    requires(detail::special<Given, Args> || ...)
  void launch(Kernel<Args...> kernel, Grid threads, const Given&... given) {
    static_assert(!(detail::on_host<Given, Args> || ...),
                  "commands take buffers: upload the data, or use treadle::run");
    launch(Arguments(kernel, given...), threads);
  }
  template <class... Given>
  void launch(detail::Untyped auto kernel, Grid threads, const Given&... given) {
    launch(Arguments(kernel, given...), threads);
  }
  template <class Handle, class... Given, class Mistake = detail::MistakeIn<Handle, Given...>>
  void launch(Handle, Grid, Given&&...) = delete;  // the arguments do not suit the kernel: see Mistake, above
  void launch(const Arguments& arguments, Grid threads);

  /// Runs whole workgroups.
  template <class... Args>
  void dispatch(Kernel<Args...> kernel, const Groups& groups, const std::type_identity_t<Args>&... args) {
    dispatch(Arguments(kernel, args...), groups);
  }
  template <class... Args, detail::ArgumentFor<Args>... Given>
    requires(detail::special<Given, Args> || ...)
  void dispatch(Kernel<Args...> kernel, const Groups& groups, const Given&... given) {
    static_assert(!(detail::on_host<Given, Args> || ...),
                  "commands take buffers: upload the data, or use treadle::run");
    dispatch(Arguments(kernel, given...), groups);
  }
  template <class... Given>
  void dispatch(detail::Untyped auto kernel, const Groups& groups, const Given&... given) {
    dispatch(Arguments(kernel, given...), groups);
  }
  void dispatch(const Arguments& arguments, const Groups& groups);

  /// Replaces the elements of `destination` with what `values` holds now.
  template <class T>
  void write(const Buffer<T>& destination, std::type_identity_t<std::span<const T>> values) {
    write_bytes(destination, std::as_bytes(values));
  }
  /// Copies between buffers of one size that do not overlap.
  template <class T>
  void copy(const Buffer<T>& source, const Buffer<T>& destination) {
    copy_bytes(source, destination);
  }
  /// Sets every element to `value`.
  template <class T>
  void fill(const Buffer<T>& destination, const std::type_identity_t<T>& value) {
    fill_bytes(destination, std::as_bytes(std::span(&value, 1)));
  }
  /// Copies to the host. `destination` holds the result once a submission is ready, and must last until then.
  template <class T>
  void read(const Buffer<T>& source, std::type_identity_t<std::span<T>> destination) {
    read_bytes(source, std::as_writable_bytes(destination));
  }
  /// Notes the device's time.
  Timestamp timestamp();

  /// Working memory with no set contents, which this recording keeps for itself.
  template <class T>
  Buffer<T> scratch(size_t count) {
    return Buffer<T>(scratch_bytes(detail::bytes_of(count, sizeof(T))).region());
  }

  /// While it lives, an exception takes back whatever was recorded since it was made: several commands act as one call.
  class Transaction {
   public:
    explicit Transaction(Commands& commands);
    Transaction(const Transaction&) = delete;
    ~Transaction();
    /// Says that its launches are planned for this device, so that cross-checking does not run them on another.
    void tie_to_device() { tied_ = true; }

   private:
    detail::Recording& recording_;
    detail::RecordingSize size_;
    int exceptions_;
    bool tied_ = false;
  };

  /// Whether the next launch may read `buffer` before it waits for the earlier kernel: see kernel/cuda/overlap.hpp.
  /// That needs commands before it, of which none that may still be running writes there.
  bool is_settled(const AnyBuffer& buffer) const;

  /// The device that these commands are for.
  Device device() const;
  /// The commands, as the runtime knows them.
  const std::shared_ptr<detail::Recording>& recording() const { return recording_; }

 private:
  friend Device;
  explicit Commands(std::shared_ptr<detail::Queue> queue);
  /// The recording, ready for more commands.
  detail::Recording& open();
  void write_bytes(const AnyBuffer& destination, std::span<const std::byte> values);
  void copy_bytes(const AnyBuffer& source, const AnyBuffer& destination);
  void fill_bytes(const AnyBuffer& destination, std::span<const std::byte> value);
  void read_bytes(const AnyBuffer& source, std::span<std::byte> destination);
  AnyBuffer scratch_bytes(size_t bytes);

  std::shared_ptr<detail::Queue> queue_;
  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace treadle
