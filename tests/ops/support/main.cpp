// MKI_TEST_DEVICE and MKI_CPU_ISA choose the kernels that a run tests.
#include <cstdlib>
#include <iostream>

#include "asdops/registry.h"
#include "kernels/common/cpu/instruction_set.h"
#include "tests/ops/support/checks.h"

namespace Mki::Test {
namespace {

constexpr int kSkipped = 77;

class RandomNumbersRestarter : public testing::EmptyTestEventListener {
    void OnTestStart(const testing::TestInfo &) override { RestartRandomNumbers(); }
};

bool HasSuite(const std::string &name)
{
    const testing::UnitTest &all = *testing::UnitTest::GetInstance();
    for (int i = 0; i < all.total_test_suite_count(); ++i) {
        if (all.GetTestSuite(i)->name() == name) {
            return true;
        }
    }
    return false;
}

class Completeness : public testing::Test {
    void TestBody() override
    {
        const testing::UnitTest &all = *testing::UnitTest::GetInstance();
        if (all.test_to_run_count() != all.total_test_count() || GTEST_FLAG_GET(shuffle)) {
            GTEST_SKIP() << "It needs all other tests to have run";
        }
        EXPECT_EQ(UnexercisedKernels(), std::vector<std::string>());
        for (const Operation *operation : GetOperations()) {
            EXPECT_TRUE(HasSuite(StrCat(operation->GetSpec().param->name, "/CommonRules")))
                << operation->GetName() << " needs MKI_TEST_COMMON_RULES";
        }
    }
};

Status CheckMachine()
{
    MKI_RETURN_IF_ERROR(TestedTarget().GetStatus());
    const char *instructionSet = std::getenv("MKI_CPU_ISA");
    return instructionSet != nullptr && *instructionSet != '\0' ? AsdOps::UseInstructionSet(instructionSet) : Status();
}

} // namespace
} // namespace Mki::Test

int main(int argc, char **argv)
{
    using namespace Mki::Test;
    testing::InitGoogleTest(&argc, argv);
    if (const Mki::Status machine = CheckMachine(); !machine.Ok()) {
        const bool isMisspelt = machine.Code() == Mki::ErrorCode::NOT_FOUND;
        std::cout << (isMisspelt ? "" : "Skipped: ") << machine.Message() << '\n';
        return isMisspelt ? EXIT_FAILURE : kSkipped;
    }
    // Registered now, it runs last.
    testing::RegisterTest("Completeness", "EveryOperationAndKernelWasTested", nullptr, nullptr, __FILE__, __LINE__,
                          []() -> testing::Test * { return new Completeness; });
    testing::UnitTest::GetInstance()->listeners().Append(new RandomNumbersRestarter);
    return RUN_ALL_TESTS();
}
