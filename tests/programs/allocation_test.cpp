#include "mki/internal/hooks.h"
#include "tests/core/allocation_counter.h"
#include "tests/programs/support.h"

namespace Mki {
namespace {

// It has a kernel that changes with the count, a pin, scratch, both fusions, and lists too long for inline storage.
TEST(Program, AllocatesNothingAtAnyTokenCount)
{
    constexpr int64_t kMax = 200;
    constexpr int64_t kWidth = 90;
    Program program("a name that no string holds inline", {.max = kMax});
    const Value x = program.Input("x", kF32, {kTokens, kWidth});
    const Value w = program.Input("w", kF32, {kWidth, kWidth});
    const Value h = Ops::Silu(Ops::Mul(Ops::Norm(Ops::Add(Ops::MatMul(x, w), x)), x));
    const Values cut = program.Call("Split", Ops::Param::Split{1, Dims(9, kWidth / 9)}, {h});
    std::vector<Value> parts;
    for (size_t i = cut.size(); i-- > 0;) {
        parts.push_back(cut[i]);
    }
    program.Output("y", program.Call("Activation", Ops::Param::Activation{Ops::Param::Activation::ACTIVATION_RELU},
                                     {Ops::Concat(parts, {1})}, {.pin = "ReluF32StridedKernel"})[0]);
    CompiledProgram compiled = *program.Compile();

    const Floats in(2 * kMax * kWidth, 1);
    Floats out(in.size());
    ASSERT_TRUE(Succeeds(compiled.Bind("w", ViewOf(in, {kWidth, kWidth}))));
    const int32_t workers = Target::Cpu().workers;
    ParallelFor(nullptr, workers, workers, [](int64_t) {}); // OpenMP allocates its team once
    (void)IsObserved();                                     // and the environment is read once
    for (int64_t step = 0; step < kMax; ++step) {
        const int64_t tokens = 1 + step * 37 % kMax;
        const auto run = [&] {
            return compiled.Run({{"x", ViewOf(std::span(in).subspan(step), {tokens, kWidth})},
                                 {"y", ViewOf(std::span(out).subspan(step), {tokens, kWidth})}});
        };
        ASSERT_EQ(AllocationsOf(run), 0) << tokens << " tokens";
    }
}

} // namespace
} // namespace Mki
