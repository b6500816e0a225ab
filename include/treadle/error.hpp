// The errors that Treadle throws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace treadle {

/// The base of every error that Treadle throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument's shape, stride or offset does not suit the operation.
class ShapeError : public Error {
 public:
  ShapeError(std::string operation, std::string argument, const std::string& problem)
      : Error(operation + ": " + argument + " " + problem),
        operation(std::move(operation)),
        argument(std::move(argument)) {}
  std::string operation, argument;
};

/// The device lacks something that `subject`, such as a kernel's line, needs.
class Unsupported : public Error {
 public:
  Unsupported(const std::string& subject, std::string capability, std::string expected, std::string actual)
      : Error(subject + " needs " + capability + ": expected " + expected + ", found " + actual),
        capability(std::move(capability)),
        expected(std::move(expected)),
        actual(std::move(actual)) {}
  std::string capability, expected, actual;
};

/// Source could not be compiled, or compiled code could not be loaded.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// A kernel tried to reach outside a buffer or an array. The access touched nothing.
class OutOfBounds : public Error {
 public:
  OutOfBounds(std::string kernel, std::string argument, int64_t index, uint64_t size, std::string file, uint32_t line)
      : Error(file + ":" + std::to_string(line) + ": kernel " + kernel + " used index " + std::to_string(index) +
              " of " + argument + ", whose size is " + std::to_string(size)),
        kernel(std::move(kernel)),
        argument(std::move(argument)),
        file(std::move(file)),
        index(index),
        size(size),
        line(line) {}
  std::string kernel, argument, file;
  int64_t index;
  uint64_t size;
  uint32_t line;
};

/// The device could not allocate `requested` bytes.
class OutOfMemory : public Error {
 public:
  OutOfMemory(const std::string& device, size_t requested)
      : Error(device + " could not allocate " + std::to_string(requested) + " bytes"), requested(requested) {}
  size_t requested;
};

/// The device stopped working; what it held is gone.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

/// The work was cancelled before it finished.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace treadle
