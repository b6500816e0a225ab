// A call that does not suit its kernel does not compile, and the error names its first mistake.
#include <vector>

#include <treadle/treadle.hpp>

namespace treadle::test {
namespace {

using ScalingKernel = Kernel<Span<const float>, Span<float>, float>;
using HostFloats = std::vector<float>;

template <class... Given>
concept RunsScale = requires(ScalingKernel kernel, Given... given) { treadle::run(kernel, 1, given...); };

template <class Mistake, class... Given>
concept RefusedAs = !RunsScale<Given...> && std::same_as<detail::MistakeIn<ScalingKernel, Given...>, Mistake>;

static_assert(RunsScale<const HostFloats&, Buffer<float>&, int>);
static_assert(RefusedAs<WrongNumberOfArguments<2, 3>, HostFloats&, HostFloats&>);
static_assert(RefusedAs<WrongArgument<1, float*, Span<const float>>, float*, HostFloats&, float>);
static_assert(RefusedAs<WrongArgument<2, const HostFloats&, Span<float>>, HostFloats&, const HostFloats&, float>);

}  // namespace
}  // namespace treadle::test
