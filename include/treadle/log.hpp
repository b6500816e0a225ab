// Where Treadle's notices go.
#pragma once

#include <functional>
#include <string_view>

namespace treadle {

/// What kind of notice a message is.
enum class LogLevel {
  warning,     ///< something went wrong that no call can throw for
  validation,  ///< a message from Vulkan's validation layer, which TREADLE_VULKAN_VALIDATION=1 switches on
};

/// Receives notices, from any thread but one at a time. It must not use a device.
using LogCallback = std::function<void(LogLevel, std::string_view)>;

/// Sends notices to `callback`, or to standard error if it is empty. Returns the callback that it replaces.
LogCallback set_log(LogCallback callback);

/// Sends one notice.
void log_message(LogLevel level, std::string_view message);

}  // namespace treadle
