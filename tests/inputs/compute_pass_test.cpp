// Generated structs, and the explicit model.
#include <treadle/compute_pass.hpp>

#include "from_cpp.treadle.hpp"
#include "layouts.treadle.hpp"
#include "move.treadle.hpp"
#include "structs.treadle.hpp"
#include "support/devices.hpp"
#include "tens.treadle.hpp"
#include "weigh.treadle.hpp"

namespace treadle::test {
namespace {

using kernels::Particle;
using kernels::Settings;
using testing::ElementsAre;
using testing::FieldsAre;

auto refuses(const std::string& cause) { return testing::ThrowsMessage<ShapeError>(testing::HasSubstr(cause)); }

// Two files that share a struct share its type, and two that share only its name do not.
static_assert(std::is_same_v<kernels::move_hlsl::Particle, kernels::weigh_hlsl::Particle>);
static_assert(!std::is_same_v<kernels::move_hlsl::Push, kernels::weigh_hlsl::Push>);

// What a programmer would write for a buffer of vec3 is four bytes short, and does not compile.
static_assert(sizeof(kernels::points_element) == 16 && offsetof(kernels::Item, direction) == 16);
template <class Point>
concept Launches = requires(Commands commands, Buffer<kernels::Item> items, Buffer<Point> points) {
  commands.launch(kernels::layouts, 1, items, points, {});
};
static_assert(Launches<kernels::points_element> && !Launches<vec<float, 3>>);

class Explicit : public OnEachDevice {
 protected:
  Buffer<Particle> make_particles() const { return device().upload(std::vector<Particle>(4, {{1, 2, 3}, 4, {5, 6}})); }
  Buffer<Settings> make_settings() const {
    return device().upload(std::vector<Settings>{{2, {10, 20, 30}, {.last = 7}, 1}});
  }
};
TREADLE_ON_EACH_DEVICE(Explicit);

TEST_P(Explicit, TheFirstExampleWritesTens) {
  auto values = device().buffer<uint32_t>(4);
  ComputePipeline pipeline(device(), kernels::tens);
  EXPECT_THAT(pipeline.layout(), ElementsAre(Slot{0, Slot::Kind::storage, 0, 0}));
  Commands commands = device().record();
  ComputePass(commands).set_pipeline(pipeline).set_bind_group(0, {pipeline, 0, {{0, values}}}).dispatch(1, 1, 1);
  device().submit(commands);
  EXPECT_THAT(values.read().get(), ElementsAre(0, 10, 20, 30));
}

TEST_P(Explicit, GroupsStayBoundAcrossPipelines) {
  Buffer<Particle> particles = make_particles();
  ComputePipeline move(device(), kernels::move), weigh(device(), kernels::weigh);
  Commands commands = device().record();
  ComputePass pass(commands);
  pass.set_bind_group(0, {move, 0, {{"particles", particles}}}).set_bind_group(1, {move, 1, {{3, make_settings()}}});
  pass.set_pipeline(move).set_push_constants(kernels::move_hlsl::Push{.count = 3, .gain = 100}).dispatch(2);
  pass.set_pipeline(weigh).set_push_constants(0.5F).dispatch(device().upload(std::array{1U, 1U, 1U}));
  device().submit(commands);
  auto moved = [](float mass) { return FieldsAre(FieldsAre(21, 42, 63), mass, FieldsAre(5, 701)); };
  EXPECT_THAT(particles.read().get(),
              ElementsAre(moved(2), moved(2), moved(4), FieldsAre(FieldsAre(1, 2, 3), 4, FieldsAre(5, 6))));
}

TEST_P(Explicit, GeneratedStructsHaveTheShadersLayout) {
  auto items = device().upload(std::vector<kernels::Item>(2, {2, {1, 1, 1}, 5}));
  auto points = device().upload(std::vector<kernels::points_element>{{{0, 0, 0}}, {{1, 2, 3}}});
  auto large = device().upload(std::array{9.0F}), small = device().upload(std::array{2.0F});
  ComputePipeline pipeline(device(), kernels::layouts);
  Commands commands = device().record();
  commands.launch(kernels::layouts, 1, items, points, {large, small});
  ComputePass(commands)
      .set_pipeline(pipeline)
      .set_bind_group(0, {pipeline, 0, {{0, items}, {1, points}, {2, large}, {2, small}}})
      .dispatch(1);
  device().submit(commands);
  kernels::Item item = items.read().get()[1];
  EXPECT_THAT(item.direction, FieldsAre(5, 9, 13));
  EXPECT_EQ(item.delete_, 19U);
  EXPECT_THAT(
      [&] { BindGroup(pipeline, 0, {{0, items}, {1, device().buffer<vec<float, 3>>(4)}, {2, large}, {2, small}}); },
      refuses("points has elements of 16 bytes, and was given ones of 12"));
}

TEST_P(Explicit, AStructWithAPointerHoldsASpan) {
  std::vector<float> values(3);
  const std::vector<vec<float, 3>> extra{{0, 0, 1}, {0, 0, 2}};
  run(device(), kernels::scale_float3_10, 2, {.values = values, .index = 1, .add = {0, 0, 0, 4}}, extra);
  EXPECT_THAT(values, ElementsAre(0, 41, 42));
  EXPECT_THAT([&] { ComputePipeline(device(), kernels::scale_float3_10); },
              refuses("job is neither a buffer nor a value"));
}

TEST_P(Explicit, ACppKernelHasALayoutToo) {
  struct Push {
    char add;
    int scale;
  };
  auto values = device().upload(std::vector(256, 2)), factors = device().upload(std::vector(256, 3));
  ComputePipeline pipeline(device(), kernels::affine);
  Commands commands = device().record();
  ComputePass pass(commands);
  pass.set_pipeline(pipeline).set_bind_group(0, {pipeline, 0, {{0, values}, {1, factors}}});
  pass.set_push_constants(Push{1, 10}).dispatch(1);
  device().submit(commands);
  EXPECT_THAT(values.read().get(), testing::Each(61));
}

TEST_P(Explicit, NamesEachMistake) {
  ComputePipeline move(device(), kernels::move), tens(device(), kernels::tens);
  Buffer<Particle> particles = make_particles();
  auto floats = device().buffer<float>(4);
  EXPECT_THAT([&] { BindGroup(move, 0, {}); }, refuses("particles (set 0, binding 0) has no buffer"));
  EXPECT_THAT([&] { BindGroup(move, 1, {{0, floats}}); },
              refuses("binding 0 is not in set 1, which has settings (set 1, binding 3)"));
  EXPECT_THAT([&] { BindGroup(move, 0, {{0, particles}, {0, particles}}); }, refuses("and was given 2"));
  EXPECT_THAT([&] { BindGroup(move, 1, {{3, floats}}); }, refuses("bytes, and was given 16"));
  EXPECT_THAT([&] { BindGroup(tens, 0, {{0, floats}}); }, refuses("has elements of u32, and was given ones of f32"));
  if (GetParam().backend != "cpu")
    EXPECT_THAT([&] { BindGroup(tens, 0, {{0, Device::open("cpu").buffer<uint32_t>(4)}}); }, refuses("another device"));

  Commands commands = device().record();
  ComputePass pass(commands);
  EXPECT_THAT([&] { pass.dispatch(1); }, refuses("pipeline was not set"));
  pass.set_pipeline(move).set_bind_group(0, {move, 0, {{0, particles}}});
  EXPECT_THAT([&] { pass.dispatch(1); }, refuses("settings (set 1, binding 3) has no bind group"));
  pass.set_bind_group(1, {move, 1, {{3, device().buffer<std::byte>(256)}}});
  EXPECT_THAT([&] { pass.dispatch(1); }, refuses("push constants were not set"));
  EXPECT_THAT([&] { pass.set_push_constants(1).dispatch(1); },
              refuses("push constants take 8 bytes, and were given 4"));
  EXPECT_THAT([&] { pass.set_pipeline(tens).dispatch(1); }, refuses("values has elements of 4 bytes"));
}

TEST(UntypedHandles, CheckTheirArgumentsWhenTheyRun) {
  AnyKernel affine = kernels::affine;
  Device cpu = Device::open("cpu");
  std::vector<int> values{1, 2};
  const std::array factors{3, 4};
  run(cpu, affine, 2, values, char{1}, factors, 10);
  EXPECT_THAT(values, ElementsAre(31, 81));
  EXPECT_THAT([&] { run(cpu, affine, 2, values); }, refuses("the kernel takes values, add, factors, scale"));
  EXPECT_THAT([&] { run(cpu, affine, 2, factors, char{1}, factors, 10); },
              refuses("values is written, and was given const"));
  EXPECT_THAT([&] { run(cpu, affine, 2, values, char{1}, factors, 10.0F); },
              refuses("scale is int, and was given f32"));
  EXPECT_THAT([&] { run(cpu, affine, 2, values, char{1}, factors, values); },
              refuses("scale is int, and was given a buffer"));
  EXPECT_THAT([&] { Arguments(affine).set("scales", 1); }, refuses("scales does not exist"));
  EXPECT_THAT([&] { run(cpu, affine, Grid(2).with_group(32), values, char{1}, factors, 1); },
              refuses("is 32,1,1, and the kernel was compiled for 256,1,1"));
}

}  // namespace
}  // namespace treadle::test
