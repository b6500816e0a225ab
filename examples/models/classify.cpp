// Says what a photo shows, with ResNet-50.
#include <iomanip>

#include "resnet.hpp"
#include "support/photo.hpp"
#include "support/program.hpp"

int main(int argc, char** argv) {
  models::Program program("Lists the five likeliest subjects of a photo", "microsoft/resnet-50");
  std::string path;
  program.add("photo", path, "A JPEG or PNG file");
  return program.run(argc, argv, [&] {
    const std::vector<float> pixels = models::read_photo(path, models::ResNet::side);
    const nlohmann::json labels = program.json("config.json").at("id2label");
    for (auto [label, probability] : program.load<models::ResNet>().classify(pixels, 5))
      std::cout << std::fixed << std::setprecision(3) << probability << "  "
                << labels.at(std::to_string(label)).get<std::string>() << '\n';
  });
}
