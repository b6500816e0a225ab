#include "runtime/address_book.hpp"

#include <bit>

namespace treadle::detail {

void AddressBook::enter(Memory& memory) {
  std::lock_guard lock(mutex_);
  if (vacant_.empty()) {
    // Destructors call `forget`, so it must find room.
    vacant_.reserve(std::bit_ceil(memories_.size()));
    memories_.emplace_back();
    vacant_.push_back(memories_.size() - 1);
  }
  memories_[vacant_.back()] = &memory;
  memory.address = vacant_.back() << abi::offset_bits;
  vacant_.pop_back();
}

void AddressBook::forget(const Memory& memory) {
  std::lock_guard lock(mutex_);
  vacant_.push_back(memory.address >> abi::offset_bits);
  memories_[vacant_.back()] = nullptr;
}

Range AddressBook::find(uint64_t address) const {
  std::lock_guard lock(mutex_);
  const uint64_t number = address >> abi::offset_bits;
  return {number < memories_.size() ? memories_[number] : nullptr, address & abi::offset_mask};
}

}  // namespace treadle::detail
