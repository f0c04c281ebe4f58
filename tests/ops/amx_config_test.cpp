#include "kernels/common/cpu/amx_config.h"

#include "asdops/context.h"
#include "asdops/params/linear.h"
#include "asdops/params/mat_mul.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::AmxConfigTests {
namespace {

using namespace AsdOps;

TEST(AmxConfig, ProductsRestoreTheHostsTileConfiguration)
{
    if (!TestedTarget()->IsCpu() || !HasAmx()) {
        GTEST_SKIP() << "needs a processor with AMX";
    }
    const HostTensor x = Values(kBF16, {128, 128}, {2});
    const HostTensor weight = Values(kBF16, {128, 128}, {3});
    const HostTensor y = Values(kBF16, {128, 128}, {0});
    const AmxConfig ofHost = {.palette = 1, .rowBytes = {64, 32}, .rows = {5, 3}};
    Context context({.target = Target::Cpu(1)});
    const auto expectKept = [&](const char *operation, const auto &param) {
        ofHost.Load();
        EXPECT_EQ(context.Run(operation, param, {x, weight}, {y}).Message(), "");
        EXPECT_TRUE(AmxConfig::OfThisThread() == ofHost) << operation;
        EXPECT_EQ(ValuesOf(y), std::vector<double>(y.Numel(), 2 * 3 * 128));
    };
    expectKept("Linear", OpParam::Linear{});
    expectKept("MatMul", OpParam::MatMul{});
    AmxConfig().Load();
}

} // namespace
} // namespace Mki::Test::AmxConfigTests
