#include "files.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <stdexcept>

#include "progress.hpp"

namespace models {
namespace {

namespace fs = std::filesystem;

std::string setting(const char* name, const std::string& otherwise = {}) {
  const char* value = std::getenv(name);
  return value && *value ? value : otherwise;
}

size_t append(const char* bytes, size_t, size_t count, void* file) {
  return static_cast<std::ofstream*>(file)->write(bytes, static_cast<std::streamsize>(count)) ? count : 0;
}

int report(void* progress, curl_off_t total, curl_off_t done, curl_off_t, curl_off_t) {
  if (total > 0) static_cast<Progress*>(progress)->show(done, total);
  return 0;
}

// The file appears whole or not at all.
void download(const std::string& url, const fs::path& path) {
  fs::create_directories(path.parent_path());
  const fs::path partial = path.string() + "." + std::to_string(getpid());
  std::ofstream file(partial, std::ios::binary);
  Progress progress("Downloading " + path.filename().string());
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> request(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(request.get(), option, value); };
  char problem[CURL_ERROR_SIZE] = "the file could not be written";
  set(CURLOPT_URL, url.c_str()), set(CURLOPT_FOLLOWLOCATION, 1L), set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 30L), set(CURLOPT_LOW_SPEED_LIMIT, 1L), set(CURLOPT_LOW_SPEED_TIME, 300L);
  set(CURLOPT_WRITEFUNCTION, append), set(CURLOPT_WRITEDATA, &file), set(CURLOPT_ERRORBUFFER, problem);
  set(CURLOPT_XFERINFOFUNCTION, report), set(CURLOPT_XFERINFODATA, &progress), set(CURLOPT_NOPROGRESS, 0L);
  if (const char* certificates = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, certificates);
  const bool received = curl_easy_perform(request.get()) == CURLE_OK;
  file.close();
  if (received && file) return fs::rename(partial, path);
  fs::remove(partial);
  throw std::runtime_error("cannot download " + url + ": " + (received ? "it could not be saved" : problem));
}

// OWNER/NAME, in the characters that the hub allows.
bool is_hub_name(const std::string& name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/'; };
  return std::ranges::count(name, '/') == 1 && std::ranges::all_of(name, allowed) && std::isalnum(name.front()) &&
         std::isalnum(name.back());
}

}  // namespace

fs::path find_file(const std::string& model, const std::string& file) {
  if (fs::is_directory(model)) {
    if (!fs::exists(fs::path(model) / file)) throw std::runtime_error("the folder " + model + " has no " + file);
    return fs::path(model) / file;
  }
  if (!is_hub_name(model)) throw std::runtime_error(model + " is neither a folder nor a hub's OWNER/NAME");
  fs::path path =
      fs::path(setting("XDG_CACHE_HOME", setting("HOME", ".") + "/.cache")) / "treadle/models" / model / file;
  if (!fs::exists(path))
    download(setting("HF_ENDPOINT", "https://huggingface.co") + "/" + model + "/resolve/main/" + file, path);
  return path;
}

nlohmann::json read_json(const std::string& model, const std::string& file) {
  const fs::path path = find_file(model, file);
  try {
    return nlohmann::json::parse(std::ifstream(path));
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(path.string() + ": " + error.what());
  }
}

}  // namespace models
