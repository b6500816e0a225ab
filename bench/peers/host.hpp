// Memory for the peers on the CPU.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "peer.hpp"

namespace treadle::bench::host {

using Memory = std::shared_ptr<std::byte>;

/// A copy of `contents` at its best: aligned and, if it is large, on huge pages.
inline Memory copy_of(const Bytes& contents) {
  constexpr size_t huge_page = size_t{2} << 20;
  size_t alignment = contents.size() < huge_page ? 128 : huge_page;
  size_t size = (contents.size() + alignment - 1) / alignment * alignment;
  Memory memory(static_cast<std::byte*>(std::aligned_alloc(alignment, size)), std::free);
  if (!memory) throw std::bad_alloc();
  if (alignment == huge_page) madvise(memory.get(), size, MADV_HUGEPAGE);
  std::ranges::copy(contents, memory.get());
  return memory;
}

/// One copy of a GEMM's data.
struct Matrices {
  Memory lhs, rhs, product;
};

/// A contender whose `multiply` has finished when it returns.
inline Contender gemm_contender(std::string name, const GemmTask& task,
                                const std::function<void(const Matrices&)>& multiply) {
  std::vector<Matrices> copies(task.copies);
  for (Matrices& copy : copies)
    copy = {copy_of(task.lhs), copy_of(task.rhs), copy_of(Bytes(task.product_bytes, std::byte{poison}))};
  auto output = [product = copies[0].product, size = task.product_bytes] {
    return Bytes(product.get(), product.get() + size);
  };
  return {std::move(name), in_turn(task.copies, [=](size_t copy) { multiply(copies[copy]); }), output, task.type};
}

/// Each copy of a kernel's arguments.
using Copies = std::vector<std::vector<Memory>>;

inline Copies copies_of(const UserTask& task) {
  Copies copies(task.copies);
  for (auto& copy : copies)
    for (const Argument& argument : task.arguments) copy.push_back(copy_of(argument.bytes));
  return copies;
}

/// A `Contender::output` for the first of `copies`.
inline auto reader(const UserTask& task, const Copies& copies) {
  return [&task, first = copies[0]] {
    return gather_outputs(
        task, [&](size_t i, std::span<std::byte> bytes) { std::copy_n(first[i].get(), bytes.size(), bytes.begin()); });
  };
}

}  // namespace treadle::bench::host
