#include "op_desc/call.h"

#include <gmock/gmock.h>

#include "asdops/params/linear.h"
#include "tests/core/expect.h"

namespace Mki::CallTests {
namespace {

TEST(Call, AllocatesItsOutputsAndTakesParametersAsJson)
{
    Context context;
    const std::vector<float> weight = {1, 2, 3, 4};
    const std::vector<float> x = {10, 1};
    const auto packed = Call(context, "PackWeight", R"({"format": "native"})", {ViewOf(weight, {2, 2})});
    ASSERT_TRUE(Succeeds(packed.GetStatus()));
    const auto y = Call(context, "Linear", AsdOps::OpParam::Linear(), {ViewOf(x, {2}), packed->at(0).tensor});
    ASSERT_TRUE(Succeeds(y.GetStatus()));
    const auto *sums = static_cast<const float *>(y->at(0).tensor.data);
    EXPECT_THAT(std::span(sums, 2), testing::ElementsAre(12, 34));
    EXPECT_THAT(Call(context, "PackWeight", R"({"fromat": 1})", {}).GetStatus().Message(),
                testing::HasSubstr("format"));
}

} // namespace
} // namespace Mki::CallTests
