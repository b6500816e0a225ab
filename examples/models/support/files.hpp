// Finds a model's files.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace models {

/// The path of `file` in `model`, which is a folder or the name of a model on the Hugging Face hub. What is downloaded
/// stays in treadle/models, in the user's cache folder.
std::filesystem::path find_file(const std::string& model, const std::string& file);

/// The contents of such a file.
nlohmann::json read_json(const std::string& model, const std::string& file);

}  // namespace models
