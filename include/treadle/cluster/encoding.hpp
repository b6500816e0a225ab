// Values travel between machines in cereal's binary form.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <spanstream>
#include <sstream>
#include <string>
#include <string_view>

namespace treadle::remote {

/// Turns values into bytes.
class Encoder {
 public:
  void operator()(const auto&... values) { (archive_(values), ...); }
  std::string take() { return std::move(stream_).str(); }

 private:
  std::ostringstream stream_;
  cereal::BinaryOutputArchive archive_{stream_};
};

/// Reads values from bytes that outlive it, and throws if they run out.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : stream_(bytes) {}
  template <class T>
  T next() {
    T value{};
    archive_(value);
    return value;
  }

 private:
  std::ispanstream stream_;
  cereal::BinaryInputArchive archive_{stream_};
};

std::string encode(const auto&... values) {
  Encoder encoder;
  encoder(values...);
  return encoder.take();
}

}  // namespace treadle::remote
