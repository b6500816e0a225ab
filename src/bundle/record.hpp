// What a bundle stores, as CBOR. The field names are part of the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.hpp"
#include "bundle/reply.hpp"

namespace treadle::bundle {

/// One kernel's record.
std::string encode(Kernel kernel);

/// The list of a bundle's kernels.
std::string encode(const std::vector<std::string>& names);

/// A reply's record.
std::string encode(const Reply& reply);

/// Throws a `std::exception` unless `record` is a reply.
Reply decode_reply(std::string_view record);

/// Throws a `std::exception` unless `record` is a well-formed kernel.
Kernel decode_kernel(std::string_view record);

/// Throws a `std::exception` unless `record` is a list of names.
std::vector<std::string> decode_names(std::string_view record);

}  // namespace treadle::bundle
