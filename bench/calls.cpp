// Calls of the library from C++ as a Python module, so that library/families/calls.py can time Python's beside them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <map>

#include <treadle/treadle.hpp>

namespace treadle::bench {
namespace {

using Square = nanobind::ndarray<const float, nanobind::ndim<2>, nanobind::c_contig, nanobind::device::cpu>;

/// One operation on one square matrix.
class Call {
 public:
  Call(const std::string& operation, const std::string& device, const Square& values)
      : device_(Device::open(device)),
        x_(device_.upload(std::span(values.data(), values.size())), {values.shape(0), values.shape(1)}),
        out_(device_, DType::f32, x_.shape()) {
    const std::map<std::string, std::function<void(Commands&)>> known{
        {"add", [&, family = Elementwise(device_)](Commands& to) { family.binary(to, Binary::add, x_, x_, out_); }},
        {"softmax", [&, family = Softmax(device_)](Commands& to) { family.softmax(to, {}, x_, out_); }},
        {"matmul", [&, family = Gemm(device_)](Commands& to) { family.matmul(to, {}, x_, x_, out_); }}};
    record_ = known.at(operation);
  }

  /// Records and submits each call by itself, as Python does.
  void repeat(int times) const {
    for (int i = 0; i < times; ++i) {
      Commands commands = device_.record();
      record_(commands);
      device_.submit(commands);
    }
    device_.wait();
  }

  std::vector<float> output() const { return repeat(1), out_.as<float>().read().get(); }

 private:
  Device device_;
  Tensor x_, out_;
  std::function<void(Commands&)> record_;
};

}  // namespace
}  // namespace treadle::bench

NB_MODULE(bench_calls, module) {
  using treadle::bench::Call;
  nanobind::class_<Call>(std::move(module), "Call")
      .def(nanobind::init<std::string, std::string, treadle::bench::Square>())
      .def("repeat", &Call::repeat)
      .def("output", &Call::output);
}
