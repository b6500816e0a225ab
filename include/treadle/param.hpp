// An argument that can change between submissions.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace treadle {

namespace detail {
struct Cell;
}

/// A `Param` of any type. Copies share the value.
class AnyParam {
 public:
  explicit AnyParam(std::span<const std::byte> value);
  /// The value, as the runtime knows it.
  const std::shared_ptr<detail::Cell>& cell() const { return cell_; }

 protected:
  void store(const void* value) const;
  void load(void* value) const;

 private:
  std::shared_ptr<detail::Cell> cell_;
};

/// Stands for a kernel's argument of type `T`. Each submission takes the value that it has at that moment.
template <class T>
class Param : public AnyParam {
  static_assert(std::is_trivially_copyable_v<T>, "a Param holds plain values, and no buffers");

 public:
  explicit Param(const T& value = {}) : AnyParam(std::as_bytes(std::span(&value, 1))) {}
  /// Changes the value for later submissions, without waiting for earlier ones.
  void set(const T& value) const { store(&value); }
  T get() const {
    T value{};
    load(&value);
    return value;
  }
};

}  // namespace treadle
