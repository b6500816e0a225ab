// gemm/TYPE/MxNxK[-LAYOUT][-batchCOUNT][-VARIANT]
#include <algorithm>
#include <regex>

#include <treadle/gemm.hpp>

#include "cases.hpp"
#include "random.hpp"

namespace treadle::bench {
namespace {

/// Below this many operations a byte, memory limits a product on today's GPUs and the data is rotated.
constexpr size_t memory_bound_intensity = 128;

Bytes random_matrix(Random& random, DType type, size_t count) {
  if (type == DType::f16) return bytes_of(random.values<f16>(count));
  if (type == DType::bf16) return bytes_of(random.values<bf16>(count));
  return bytes_of(random.values(count));
}

void fill_in(const Device& device, GemmTask& task) {
  Random random(1);
  task.lhs = random_matrix(random, task.type, task.batch * task.m * task.k);
  task.rhs = random_matrix(random, task.type, task.batch * task.k * task.n);
  task.product_bytes = task.batch * task.m * task.n * size_of(task.type);
  size_t bytes = task.lhs.size() + task.rhs.size() + task.product_bytes;
  if (2 * task.batch * task.m * task.n * task.k < memory_bound_intensity * bytes)
    task.copies = copies_for(device, bytes);
}

Reference reference_for(const GemmTask& task) {
  auto at = [&task](size_t index) {
    size_t matrix = index / (task.m * task.n), row = index / task.n % task.m, column = index % task.n;
    double sum = 0;
    for (size_t i = 0; i < task.k; ++i) {
      size_t left = matrix * task.m * task.k + (task.transpose_lhs ? i * task.m + row : row * task.k + i);
      size_t right = matrix * task.k * task.n + (task.transpose_rhs ? column * task.k + i : i * task.n + column);
      sum += element(task.lhs, task.type, left) * element(task.rhs, task.type, right);
    }
    return sum;
  };
  return {.at = at,
          .samples = 1024,
          .tolerance = task.type == DType::f32   ? 1e-5
                       : task.type == DType::f16 ? 2e-3
                                                 : 8e-3};
}

/// A variant's name as a case spells it.
std::string spelling(const GemmVariant& variant) {
  std::string name = variant.name();
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// The variants that `wanted` names: the library's choice, "all", those of one method, or one.
std::vector<GemmVariant> variants_named(const Gemm& gemm, const GemmProblem& problem, const std::string& wanted) {
  if (wanted.empty()) return {gemm.variant_for(problem)};
  std::vector<GemmVariant> found;
  std::string known;
  for (const GemmVariant& variant : gemm.variants()) {
    if (wanted == "all" || wanted == spelling(variant) || variant.name().starts_with(wanted + " "))
      found.push_back(variant);
    known += " " + spelling(variant);
  }
  if (found.empty()) throw Error("the device has no variant " + wanted + "; it has" + known);
  return found;
}

std::vector<Row> run(const Device& device, GemmTask task, const std::string& name, const std::string& wanted) {
  fill_in(device, task);
  Gemm gemm(device, task.type);
  GemmProblem problem{.m = task.m,
                      .n = task.n,
                      .k = task.k,
                      .batch = task.batch,
                      .transpose_lhs = task.transpose_lhs,
                      .transpose_rhs = task.transpose_rhs};
  std::vector<Buffer<std::byte>> lhs, rhs;
  for (size_t copy = 0; copy < task.copies; ++copy) {
    lhs.push_back(device.upload(task.lhs));
    rhs.push_back(device.upload(task.rhs));
  }

  Contenders contenders;
  for (const GemmVariant& variant : variants_named(gemm, problem, wanted)) {
    if (!wanted.empty()) problem.variant = variant;
    std::vector<Buffer<std::byte>> products(task.copies);
    for (auto& product : products) product = device.upload(Bytes(task.product_bytes, std::byte{poison}));
    auto record = [&, problem, products](Commands& commands, size_t copy) {
      gemm.encode(commands, problem, AnyBuffer(lhs[copy]), AnyBuffer(rhs[copy]), AnyBuffer(products[copy]));
    };
    contenders.push_back({spelling(variant), recorded(device, task.copies, record),
                          [product = products[0]] { return product.read().get(); }, task.type});
  }
  size_t own = contenders.size();
  add_peers(device, task, contenders);

  std::vector<Timing> timings = measure(contenders, task.copies, reference_for(task));
  std::optional<Timing> peer = fastest(std::span(timings).subspan(own));
  std::vector<Row> rows;
  for (const Timing& ours : std::span(timings).first(own))
    rows.push_back({wanted.empty() ? name : name + "-" + ours.name, ours, peer});
  return rows;
}

}  // namespace

Case gemm_case(const std::string& name) {
  const std::string count = "([1-9][0-9]{0,8})";
  const std::regex form("(gemm/(f32|f16|bf16)/" + count + "x" + count + "x" + count + "(?:-([nt])([nt]))?(?:-batch" +
                        count + ")?)(?:-(\\w+))?");
  std::smatch parts;
  if (!std::regex_match(name, parts, form)) return {};
  GemmTask task;
  task.type = parts[2] == "f32" ? DType::f32 : parts[2] == "f16" ? DType::f16 : DType::bf16;
  task.m = std::stoul(parts[3]);
  task.n = std::stoul(parts[4]);
  task.k = std::stoul(parts[5]);
  task.transpose_lhs = parts[6] == "t";
  task.transpose_rhs = parts[7] != "n";
  if (parts[8].matched) task.batch = std::stoul(parts[8]);
  return [task, shape = parts.str(1), variant = parts.str(9)](const Device& device) {
    return run(device, task, shape, variant);
  };
}

}  // namespace treadle::bench
