#include "ops/fft/tables.hpp"

namespace treadle::ops::fft {

Chirps Tables::chirps(const std::vector<uint32_t>& key, const std::function<Chirps(const Call&)>& make) {
  // Room for every axis of a few shapes, and for two lengths of a million.
  constexpr size_t most_kept = 32, most_bytes = size_t{64} << 20;
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(kept_, key, &decltype(kept_)::value_type::first); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return found->second;
  }
  Commands commands = family_.device().record();
  Chirps made = make(Call("fft", family_, commands));
  family_.device().submit(commands);
  const auto bytes_of = [](const Chirps& chirps) {
    return chirps.chirp.elements().size_bytes() + chirps.spectrum.elements().size_bytes();
  };
  if (bytes_of(made) > most_bytes) return made;
  kept_.emplace_front(key, made);
  size_t count = 0, bytes = 0;
  kept_.remove_if(
      [&](const auto& entry) { return ++count > most_kept || (bytes += bytes_of(entry.second)) > most_bytes; });
  return made;
}

}  // namespace treadle::ops::fft
