// The examples' models as a Python module, so that library/families/models.py can time them beside their peers.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "models/bert.hpp"
#include "models/gpt2.hpp"
#include "models/resnet.hpp"

namespace treadle::bench {
namespace {

namespace nb = nanobind;

/// Asks a Python function for each array, by name and shape.
class PythonWeights : public models::Weights {
 public:
  PythonWeights(const Device& device, DType type, nb::callable source)
      : Weights(device, type), source_(std::move(source)) {}
  std::vector<float> values(const std::string& name, const Dims& shape) override {
    const auto array = nb::cast<nb::ndarray<const float, nb::c_contig, nb::device::cpu>>(
        source_(name, std::vector(shape.begin(), shape.end())));
    return {array.data(), array.data() + array.size()};
  }

 private:
  nb::callable source_;
};

Tensor counting(const Device& device, int32_t first, int32_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return device.upload(numbers);
}

/// One recorded run of a model, on `size` tokens that count from zero, the token after those, or `size` photos.
class Run {
 public:
  Run(const std::string& model, const std::string& settings, int32_t size, const std::string& device_name,
      const std::string& type, bool deterministic, nb::callable source)
      : commands_(Device::open(device_name).record()) {
    const Device device = commands_.device();
    PythonWeights weights(device, type == "f32" ? DType::f32 : DType::f16, std::move(source));
    weights.mode = deterministic ? Mode::deterministic : Mode::fast;
    const auto config = nlohmann::json::parse(settings);
    if (model == "bert") {
      output_ = models::Bert(weights, config).forward(commands_, counting(device, 0, size));
    } else if (model == "resnet") {
      const Tensor photos = weights.get("photos", {size, models::ResNet::side, models::ResNet::side, 3});
      output_ = models::ResNet(weights, config).forward(commands_, photos);
    } else {
      const models::Gpt2 gpt2(weights, config, WeightFormat::plain);
      const Tensor prompt = counting(device, 0, size), next = counting(device, size, 1);
      Commands first = device.record();
      gpt2.forward(first, prompt, prompt);
      device.submit(first).wait();
      output_ = gpt2.forward(commands_, next, next);
    }
  }

  void repeat(int times) const {
    for (int i = 0; i < times; ++i) commands_.device().submit(commands_);
    commands_.device().wait();
  }

  std::vector<float> output() const {
    repeat(1);
    Commands commands = commands_.device().record();
    return models::result_of<float>(commands, Elementwise(commands.device()).cast(commands, DType::f32, output_));
  }

 private:
  Commands commands_;
  Tensor output_;
};

}  // namespace
}  // namespace treadle::bench

NB_MODULE(bench_models, module) {
  using std::string, treadle::bench::Run;
  nanobind::class_<Run>(std::move(module), "Run")
      .def(nanobind::init<string, string, int32_t, string, string, bool, nanobind::callable>())
      .def("repeat", &Run::repeat)
      .def("output", &Run::output);
}
