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

TEST(Completeness, EveryOperationKeepsTheCommonRules)
{
    for (const Operation *operation : GetOperations()) {
        EXPECT_TRUE(HasSuite(StrCat(operation->GetSpec().param->name, "/CommonRules")))
            << operation->GetName() << " needs MKI_TEST_COMMON_RULES";
    }
}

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
    testing::UnitTest::GetInstance()->listeners().Append(new RandomNumbersRestarter);
    return RUN_ALL_TESTS();
}
