// Element i comes from output i of SplitMix64, which needs no earlier output: threads share the work, and neither
// their number nor the standard library changes a bit. Saved cases rely on these exact values.
#include "op_desc/cases/random_data.h"

#include <algorithm>

#include "mki/threads.h"

namespace Mki::Detail {
namespace {

constexpr int64_t kElementsPerTask = int64_t{1} << 16;

uint64_t SplitMix64(uint64_t state, uint64_t index)
{
    uint64_t word = state + ((index + 1) * 0x9E3779B97F4A7C15);
    word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27U)) * 0x94D049BB133111EB;
    return word ^ (word >> 31U);
}

template <class T> T As(const Scalar &scalar)
{
    return std::visit([](auto number) { return static_cast<T>(number); }, scalar.Value());
}

// Returns the function from a random word to an element.
template <class T> auto Uniform(const RandomSource &range)
{
    if constexpr (IsFloat<T>) {
        using Wide = std::conditional_t<(sizeof(T) < sizeof(float)), float, T>;
        return [low = As<double>(range.low), high = As<double>(range.high)](uint64_t word) {
            const double unit = static_cast<double>(static_cast<int64_t>(word >> 11U)) * 0x1p-53;
            const double value = (low * (1 - unit)) + (high * unit); // high - low could overflow
            return static_cast<T>(static_cast<Wide>(std::clamp(value, low, high)));
        };
    } else {
        const auto low = static_cast<uint64_t>(As<int64_t>(range.low));
        const __uint128_t choices = __uint128_t{static_cast<uint64_t>(As<int64_t>(range.high)) - low} + 1;
        return [=](uint64_t word) { return static_cast<T>(low + static_cast<uint64_t>((word * choices) >> 64U)); };
    }
}

} // namespace

void FillRandom(TensorDType dtype, std::byte *storage, int64_t count, const RandomSource &range, uint64_t seed,
                uint64_t stream)
{
    const uint64_t state = SplitMix64(seed, stream);
    VisitDtype(dtype, [&]<class T>() {
        const int64_t tasks = (count + kElementsPerTask - 1) / kElementsPerTask;
        ParallelFor(nullptr, DefaultThreadCount(), tasks, [&](int64_t task) {
            const auto draw = Uniform<T>(range);
            auto *elements = reinterpret_cast<T *>(storage);
            const int64_t end = std::min(count, (task + 1) * kElementsPerTask);
            for (int64_t i = task * kElementsPerTask; i < end; ++i) {
                elements[i] = draw(SplitMix64(state, i));
            }
        });
    });
}

} // namespace Mki::Detail
