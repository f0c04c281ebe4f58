#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <array>
#include <vector>

#include "asdops/params/gather.h"
#include "device_version_check.h"
#include "op_desc_json.h"
#include "securec.h"
#include "test_common.h"

namespace {

using testing::Each;
using testing::ElementsAre;

// What a test with this body would report.
template <class Body> std::vector<testing::TestPartResult::Type> ResultsOf(Body body)
{
    testing::TestPartResultArray results;
    {
        const testing::ScopedFakeTestPartResultReporter reporter(&results);
        body();
    }
    std::vector<testing::TestPartResult::Type> types(results.size());
    for (int i = 0; i < results.size(); ++i) {
        types[i] = results.GetTestPartResult(i).type();
    }
    return types;
}

TEST(Compat, AChipCheckRunsTheTestOrSkipsItVisibly)
{
    EXPECT_THAT(ResultsOf([] {
                    CHECK_DEVICE_VERSION_NOT_ASCEND910A();
                    ADD_FAILURE();
                }),
                ElementsAre(testing::TestPartResult::kNonFatalFailure));
    EXPECT_THAT(ResultsOf([] {
                    CHECK_DEVICE_VERSION_ASCEND910B();
                    ADD_FAILURE();
                }),
                ElementsAre(testing::TestPartResult::kSkip));
}

TEST(Compat, DimsPassToLibTorch)
{
    const Mki::Dims dims = {4, 0, 7};
    EXPECT_THAT(ToIntArrayRef(dims), ElementsAre(4, 0, 7));
}

TEST(Compat, TheJsonHeaderReadsParameters)
{
    using AsdOps::OpParam::Gather;
    EXPECT_EQ(Mki::ParseParam(Mki::kParamTypeOf<Gather>, R"({"axis": 2})")->Get<Gather>().axis, 2);
}

TEST(Compat, CheckedCopiesStayInsideTheirDestination)
{
    std::array<char, 3> bytes = {};
    EXPECT_EQ(memcpy_s(bytes.data(), 3, "abc", 3), EOK);
    EXPECT_THAT(bytes, ElementsAre('a', 'b', 'c'));
    EXPECT_EQ(memcpy_s(bytes.data(), 2, "xyz", 3), ERANGE);
    EXPECT_THAT(bytes, ElementsAre(0, 0, 'c'));
    EXPECT_EQ(memset_s(bytes.data(), 2, 'q', 3), ERANGE);
    EXPECT_THAT(bytes, ElementsAre('q', 'q', 'c'));
    EXPECT_EQ(memcpy_s(bytes.data(), 3, bytes.data() + 1, 2), EINVAL);
    EXPECT_THAT(bytes, Each(0));
    EXPECT_EQ(memcpy_s(nullptr, 3, "abc", 3), EINVAL);
}

} // namespace
