#include "backends/vulkan/api.hpp"

#include <algorithm>
#include <string>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "runtime/system.hpp"

namespace treadle::detail::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  std::string_view id = data->pMessageIdName ? data->pMessageIdName : "";
  // The loader speaks through the same channel, of things such as another vendor's driver that did not start.
  if (id != "Loader Message") log_message(LogLevel::validation, std::string(id) + ": " + data->pMessage);
  return VK_FALSE;
}

PFN_vkGetInstanceProcAddr system_loader() {
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      system::driver_symbol(system::Driver::vulkan, "vkGetInstanceProcAddr"));
}

/// Whether the loader can list drivers that are layered on another API, such as MoltenVK. It does so only if asked.
bool lists_portability_drivers(PFN_vkGetInstanceProcAddr find) {
  auto* list = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
      find(nullptr, "vkEnumerateInstanceExtensionProperties"));
  return std::ranges::contains(extensions_from([&](auto... results) { return list(nullptr, results...); }),
                               VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
}

Instance create_instance(bool validate) {
  auto* find = system_loader();
  if (!find(nullptr, "vkEnumerateInstanceVersion")) throw Error("the Vulkan loader is too old");
  VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Treadle", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  const VkBool32 on = VK_TRUE;
  VkLayerSettingEXT setting{validation_layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on};
  VkLayerSettingsCreateInfoEXT settings{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, nullptr, 1, &setting};
  std::vector<const char*> extensions;
  if (validate) {
    info.pNext = &settings;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
  }
  if (lists_portability_drivers(find)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance handle = VK_NULL_HANDLE;
  VkResult result = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) throw Error("no driver: the Vulkan loader found none");
  if (result == VK_ERROR_LAYER_NOT_PRESENT)
    throw Error(std::string("TREADLE_VULKAN_VALIDATION is set, and ") + validation_layer + " is not installed");
  check(result, "starting");
  const Instance instance(handle, application.apiVersion, find);

  if (validate) {
    VkDebugUtilsMessengerCreateInfoEXT listen{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                              .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                 VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                              .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                                                             VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                                                             VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
                                              .pfnUserCallback = forward_message};
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    check(instance.vkCreateDebugUtilsMessengerEXT(instance.handle, &listen, nullptr, &messenger),
          "starting validation");
  }
  return instance;
}

}  // namespace

Instance::Instance(VkInstance handle, uint32_t version, PFN_vkGetInstanceProcAddr loader)
    : handle(handle), version(version), find(loader ? loader : system_loader()) {
#define TREADLE_FIND(name) name = reinterpret_cast<PFN_##name>(find(handle, #name));
  TREADLE_VULKAN_INSTANCE_FUNCTIONS(TREADLE_FIND)
#undef TREADLE_FIND
}

const Instance& instance() {
  if (system::environment("TREADLE_VULKAN_VALIDATION") == "1") {
    static const Instance validating = create_instance(true);
    return validating;
  }
  static const Instance plain = create_instance(false);
  return plain;
}

void fail(VkResult result, const char* doing) {
  std::string message = std::string("Vulkan failed ") + doing + ": ";
  switch (result) {
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: throw OutOfMemory(std::string("Vulkan, ") + doing + ",", 0);
    case VK_ERROR_DEVICE_LOST: throw DeviceLost(message + "the device was lost");
    case VK_ERROR_INITIALIZATION_FAILED: throw Error(message + "the driver could not start");
    default: throw Error(message + "VkResult " + std::to_string(result));
  }
}

}  // namespace treadle::detail::vulkan
