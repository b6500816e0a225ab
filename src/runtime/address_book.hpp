// Addresses for the memory of drivers that reveal none.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"

namespace treadle::detail {

/// Makes up addresses as abi.hpp describes, and leads back from them. Any thread may use it.
class AddressBook {
 public:
  /// Gives `memory` an address that no other has until `forget`.
  void enter(Memory& memory);
  void forget(const Memory& memory);
  /// The empty range at `address`. An empty span may have any address, and so perhaps no memory.
  Range find(uint64_t address) const;

 private:
  mutable std::mutex mutex_;
  std::vector<const Memory*> memories_{nullptr};
  std::vector<uint64_t> vacant_;
};

}  // namespace treadle::detail
