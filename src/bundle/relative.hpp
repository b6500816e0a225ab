// Generated code repeats itself in all but the numbers of its values, which only grow, so a compressor finds few
// matches. Written as distances from the newest one, the numbers repeat too.
#pragma once

#include <string>
#include <string_view>

namespace treadle::bundle {

/// SPIR-V or program text with its values' numbers made relative. Any other bytes survive too.
std::string make_relative(std::string_view code);

/// The code that `make_relative` was given. Throws a `std::exception` if `relative` is cut short.
std::string make_absolute(std::string_view relative);

}  // namespace treadle::bundle
