// The SPIR-V that the build generated, much of it for hardware that no test driver stands for.
#include <gmock/gmock.h>
#include <spirv-tools/libspirv.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <regex>
#include <set>
#include <sstream>

#include "bundle/bundle.hpp"

namespace treadle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Calls `visit(kernel's name, image)` for each generated Vulkan image of a bundle.
void for_each_image(const std::filesystem::path& file, auto visit) {
  std::ifstream stream(file, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  const bundle::Reader reader(bytes, file);
  for (size_t i = 0; i < reader.names().size(); ++i)
    for (const bundle::Image& image : reader.read(i).images)
      if (image.backend == Feature::vulkan && !image.native) visit(reader.names()[i], image);
}

/// An image, as spirv-val and spirv-dis see it for the oldest Vulkan that may run it.
class Spirv {
 public:
  explicit Spirv(const bundle::Image& image)
      : context_(spvContextCreate(image.profile == "cooperative_matrix2" ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2),
                 spvContextDestroy),
        words_(image.code.size() / sizeof(uint32_t)) {
    std::memcpy(words_.data(), image.code.data(), words_.size() * sizeof(uint32_t));
  }

  /// What is wrong with it, if anything.
  std::string problem() const {
    spv_diagnostic found = nullptr;
    const spv_result_t result = spvValidateBinary(context_.get(), words_.data(), words_.size(), &found);
    const std::shared_ptr<spv_diagnostic_t> owner(found, spvDiagnosticDestroy);
    return result == SPV_SUCCESS ? "" : found->error;
  }

  std::string text() const { return text_of_first(words_.size()); }

  /// The names of the capabilities that it declares.
  std::set<std::string> capabilities() const {
    constexpr uint32_t header_words = 5, op_capability = 2 << 16 | 17;
    size_t end = header_words;
    while (words_[end] == op_capability) end += 2;
    std::istringstream text(text_of_first(end));
    std::set<std::string> names;
    for (std::string word; text >> word;)
      if (word == "OpCapability" && text >> word) names.insert(word);
    return names;
  }

 private:
  std::string text_of_first(size_t words) const {
    spv_text text = nullptr;
    spvBinaryToText(context_.get(), words_.data(), words, SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES, &text, nullptr);
    const std::shared_ptr<spv_text_t> owner(text, spvTextDestroy);
    return text->str;
  }

  std::shared_ptr<spv_context_t> context_;
  std::vector<uint32_t> words_;
};

std::string text_of(const std::string& kernel, const std::string& profile = "portable") {
  std::string text;
  for_each_image(OWN_BUNDLE, [&](const std::string& name, const bundle::Image& image) {
    if (name == kernel && image.profile == profile) text = Spirv(image).text();
  });
  return text;
}

/// For each barrier of a kernel, whether it orders buffers.
std::vector<bool> orders_buffers(const std::string& kernel) {
  constexpr int uniform_memory = 0x40;
  const std::string text = text_of(kernel);
  const std::regex barrier(R"(OpControlBarrier \S+ \S+ %u?int_(\d+))");
  std::vector<bool> orders;
  for (std::sregex_iterator found(text.begin(), text.end(), barrier), end; found != end; ++found)
    orders.push_back((std::stoi(found->str(1)) & uniform_memory) != 0);
  return orders;
}

/// The capabilities of an image that a device may lack though it has the required features and the image's own.
std::set<std::string> unasked_capabilities(const bundle::Image& image) {
  std::set<std::string> left = Spirv(image).capabilities();
  const auto allow = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) left.erase(name);
  };
  allow({"Shader", "Int8", "Int16", "Int64", "StorageBuffer8BitAccess", "StorageBuffer16BitAccess", "VulkanMemoryModel",
         "PhysicalStorageBufferAddresses", "SignedZeroInfNanPreserve", "GroupNonUniform", "GroupNonUniformBallot",
         "GroupNonUniformShuffle", "GroupNonUniformArithmetic"});
  for (const auto& [feature, where] : image.requirements) {
    if (feature == Feature::f64) allow({"Float64"});
    if (feature == Feature::atomic64) allow({"Int64Atomics"});
    if (feature == Feature::float_atomics) allow({"AtomicFloat32AddEXT"});
    if (feature == Feature::packed_dot) allow({"DotProduct", "DotProductInput4x8BitPacked"});
    if (name_of(feature).starts_with("cooperative")) allow({"CooperativeMatrixKHR", "Float16", "RoundingModeRTE"});
    if (feature == Feature::cooperative_bf16) allow({"BFloat16TypeKHR", "BFloat16CooperativeMatrixKHR"});
    if (feature == Feature::cooperative_matrix2)
      std::erase_if(left, [](const std::string& name) { return name.ends_with("NV"); });
  }
  return left;
}

TEST(Spirv, EveryImageOfTheBuildIsValid) {
  std::map<std::string, int> profiles;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(BUILD_FOLDER))
    if (entry.path().extension() == ".treadle" && entry.path().parent_path().extension() == ".kernels")
      for_each_image(entry.path(), [&](const std::string& name, const bundle::Image& image) {
        EXPECT_EQ(Spirv(image).problem(), "") << name << " (" << image.profile << ") in " << entry.path();
        EXPECT_THAT(unasked_capabilities(image), testing::IsEmpty()) << name << " (" << image.profile << ")";
        ++profiles[image.profile];
      });
  for (const char* profile :
       {"portable", "cooperative_matrix8", "cooperative_matrix", "cooperative_bf16", "cooperative_matrix2"})
    EXPECT_GT(profiles[profile], 0) << profile;
}

TEST(Spirv, ABarrierOrdersBuffersOnlyWhereAccessesMayMeetAcrossIt) {
  EXPECT_THAT(orders_buffers("through_workgroup_memory"), ElementsAre(false));
  EXPECT_THAT(orders_buffers("read_then_written"), ElementsAre(true));
  EXPECT_THAT(orders_buffers("written_then_read"), ElementsAre(false, true));
}

TEST(Spirv, TheDriverHearsOfNounroll) { EXPECT_THAT(text_of("rolled"), HasSubstr("DontUnroll")); }

TEST(Spirv, TilesUseCooperativeMatrices) {
  EXPECT_THAT(text_of("tiles", "cooperative_bf16"), HasSubstr("OpCooperativeMatrixMulAddKHR"));
}

}  // namespace
}  // namespace treadle
