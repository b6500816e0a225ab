// One call from Python, as a binding sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include <treadle/error.hpp>
#include <treadle/family.hpp>

namespace treadle::python {

/// An array that may be complex64, which is f32 with a last axis of 2. A plain `Tensor` refuses complex numbers.
struct Complex : Tensor {
  Complex(Tensor tensor = {}, bool is_complex = true) : Tensor(std::move(tensor)), is_complex(is_complex) {}
  bool is_complex;
};

/// The keyword `out`: one array, or a tuple of them for an operation with several results.
struct Out : Tensor {
  /// No tensor where the caller gave none.
  Tensor operator[](size_t index) const {
    return index == 0 ? *this : index <= rest.size() ? rest[index - 1] : Tensor();
  }
  std::vector<Tensor> rest;
};

/// The keyword `variant`; empty if it was not given.
struct Variant : std::string {};

/// A C++ object that Python can only hold and hand back, such as packed weights.
template <class T>
struct Handle {
  Handle(T value) : object(std::make_shared<T>(std::move(value))) {}
  explicit Handle(std::shared_ptr<T> object) : object(std::move(object)) {}
  const T& operator*() const { return *object; }
  const T* operator->() const { return object.get(); }
  std::shared_ptr<T> object;
};

class Call;

/// An argument, or an element of one. Asking for what it is not raises `TypeError` with its name.
class Value {
 public:
  enum class Kind : uint8_t { none, boolean, integer, real, text, sequence, param, handle, other };

  Value(Call& call, void* object, const char* name) : call_(call), object_(object), name_(name) {}
  Kind kind() const;
  bool boolean() const;
  int64_t integer(int64_t least, int64_t most) const;
  double real() const;
  std::string text() const;
  /// Its place among `names`, which spaces part. `None` stands for "none".
  size_t choice(std::string_view names) const;
  DType dtype() const;
  /// The length of a sequence, which must be `expected` unless that is zero.
  size_t size(size_t expected = 0) const;
  Value operator[](size_t index) const;
  /// No tensor for `None`. If it is `written`, the caller's array will hold what the operation writes.
  Tensor tensor(bool written = false) const;
  Complex complex(bool written = false) const;
  /// The `Param<T>` whose `T` is `type`.
  const AnyParam& param(DType type) const;
  std::shared_ptr<void> handle(const std::type_info& type) const;

 private:
  [[noreturn]] void refuse(std::string_view expected) const;

  Call& call_;
  void* object_;
  const char* name_;
};

/// An array besides `out` that the operation may write. The binding asks for its `tensor`, and says whether it will.
struct Writable : Value {};

/// Where a call's arguments come from, and its results go.
class Invocation {
 public:
  virtual const Device& device() = 0;
  virtual Mode mode() = 0;
  /// The recording that is open, or else commands that are submitted when the operation returns.
  virtual Commands& commands() = 0;
  /// The device's family of that type for this mode, which `make` makes the first time.
  virtual const void* family(const std::type_info& type, std::shared_ptr<void> (*make)(const Device&, Mode)) = 0;
  virtual Value value(size_t index) = 0;
  virtual Out out() = 0;
  virtual Variant variant() = 0;

  // Each adds a result; `gather` replaces the last `count` with a tuple of them.
  virtual void give_none() = 0;
  virtual void give_boolean(bool value) = 0;
  virtual void give_integer(int64_t value) = 0;
  virtual void give_real(double value) = 0;
  virtual void give_text(std::string_view value) = 0;
  virtual void give_array(const Tensor& tensor, bool is_complex) = 0;
  virtual void give_handle(std::shared_ptr<void> object, const std::type_info& type) = 0;
  virtual void gather(size_t count) = 0;

 protected:
  ~Invocation() = default;
};

}  // namespace treadle::python
