// Runs WGSL in headless Chromium, within WebGPU's default limits.
#pragma once

#include <nlohmann/json.hpp>

#include "bundle/wgsl.hpp"
#include "runtime/decoded.hpp"
#include "runtime/programs.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace treadle::test {

/// A launch as page.html takes it, of a kernel whose spans are host memory.
class BrowserLaunch {
 public:
  BrowserLaunch(const Arguments& arguments, const bundle::Image& image, Grid threads) {
    const abi::Header header = detail::header_for_threads(arguments.info(), threads);
    Bindings bindings(1, Words(arguments.block().size() / 4));
    std::memcpy(bindings[0].data(), arguments.block().data(), arguments.block().size());
    std::memcpy(bindings[0].data(), &header, sizeof header);

    const bundle::wgsl::Shader shader(image.code);
    std::vector<uint32_t> numbers;
    for (const auto& buffer : shader.buffers()) {
      Part part{std::as_writable_bytes(std::span(&fault, 1))};
      for (const detail::Binding& binding : arguments.bindings())
        if (binding.span->offset == buffer.address_offset)
          part.host = {reinterpret_cast<std::byte*>(binding.region.address), binding.region.bytes};
      part.binding = bundle::wgsl::first_binding + numbers.emplace_back(std::min(numbers.size(), most_bindings - 1));
      bindings.resize(part.binding + 1);
      Words& words = bindings.back();
      part.first_word = words.size();
      words.resize(words.size() + (part.host.size() + 15) / 16 * 4);
      std::memcpy(&words[part.first_word], part.host.data(), part.host.size());
      bindings[0][buffer.address_offset / 4] = part.first_word * 4;
      if (buffer.writes) written_.push_back(part);
    }
    job = {{"code", numbers.size() > most_bindings ? shader.link(numbers) : image.code},
           {"groups", header.group_count},
           {"bindings", bindings}};
  }
  BrowserLaunch(const BrowserLaunch&) = delete;

  /// Writes what the page printed to the host's memory.
  void take(const nlohmann::json& outcome) const {
    const auto bindings = outcome.get<Bindings>();
    for (const Part& part : written_)
      std::memcpy(part.host.data(), &bindings[part.binding][part.first_word], part.host.size());
  }

  nlohmann::json job;
  abi::Fault fault{};

 private:
  using Words = std::vector<uint32_t>;
  using Bindings = std::vector<Words>;
  struct Part {
    std::span<std::byte> host;
    size_t binding, first_word;
  };
  /// The buffers past this many share the last binding.
  static constexpr size_t most_bindings = 8;

  std::vector<Part> written_;
};

/// The outcome of each job: the words of its bindings, or an error's text.
inline std::vector<nlohmann::json> perform_in_browser(const nlohmann::json& jobs) {
  const Scratch folder;
  folder.write("page.html", folder.read(TREADLE_PAGE));
  folder.write("jobs.js", "const jobs = " + jobs.dump());
  // The page is a file, and nothing else is to be reached. The sandbox would need privileges that containers lack.
  const Scratch::Result result = folder.run(
      "DBUS_SESSION_BUS_ADDRESS=disabled: DBUS_SYSTEM_BUS_ADDRESS=disabled: timeout 600 chromium --headless "
      "--no-sandbox --user-data-dir=profile --no-first-run --password-store=basic --disable-background-networking "
      "--disable-component-update --disable-sync --disable-extensions --disable-breakpad --no-proxy-server "
      "--host-resolver-rules='MAP * ~NOTFOUND' --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader "
      "--disable-gpu-watchdog --enable-logging=stderr page.html");
  const std::string_view log = result.errors;
  std::vector<nlohmann::json> outcomes;
  for (size_t at = 0; (at = log.find("\"<<<", at)) != std::string_view::npos;) {
    at += 4;
    outcomes.push_back(nlohmann::json::parse(log.substr(at, log.find(">>>\"", at) - at)));
  }
  EXPECT_EQ(outcomes.size(), jobs.size()) << log.substr(log.size() - std::min<size_t>(log.size(), 3000));
  return outcomes;
}

}  // namespace treadle::test
