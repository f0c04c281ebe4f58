// A host program may set any locale. Few machines have one installed whose point is no full stop, so these are made
// here.
#include <gtest/gtest.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>

#include "op_desc/case.h"
#include "op_desc/files.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;

constexpr std::string_view kCharacters = R"(<code_set_name> UTF-8
<escape_char> /
<mb_cur_max> 2
<mb_cur_min> 1
CHARMAP
<U0000>..<U007F> /x00
<U066B> /xd9/xab
END CHARMAP
)";

struct Point {
    const char *name;
    const char *bytes;
};

class Locale : public testing::TestWithParam<Point> {
protected:
    void SetUp() override
    {
        const std::string numbers = StrCat("LC_NUMERIC\ndecimal_point \"<", GetParam().name,
                                           ">\"\nthousands_sep \"<U002E>\"\ngrouping 3\nEND LC_NUMERIC\n");
        ASSERT_TRUE(WriteFile(folder_ / "characters", kCharacters).Ok());
        ASSERT_TRUE(WriteFile(folder_ / "numbers", numbers).Ok());
        // It warns of the categories that are left out, and has the status 1 for that.
        const std::string command = StrCat(
            "cd '", folder_.string(), "' && localedef --quiet -c -f ./characters -i ./numbers ./", GetParam().name);
        if (WEXITSTATUS(std::system(command.c_str())) == 127) { // NOLINT(bugprone-command-processor)
            GTEST_SKIP() << "there is no localedef";
        }
        setenv("LOCPATH", folder_.c_str(), 1);
        ASSERT_NE(std::setlocale(LC_NUMERIC, GetParam().name), nullptr);
        ASSERT_STREQ(std::localeconv()->decimal_point, GetParam().bytes);
    }

    void TearDown() override
    {
        std::setlocale(LC_NUMERIC, "C");
        unsetenv("LOCPATH");
        Fs::remove_all(folder_);
    }

    const Fs::path folder_ = Fs::path(testing::TempDir()) / StrCat("mki-locale-", getpid());
};

TEST_P(Locale, ChangesNoNumberThatIsReadOrWritten)
{
    const Result<std::vector<Case>> cases = ParseCases(R"({"opName": "Fill", "atol": 1234.5, "rtol": 2.5e-3})");
    ASSERT_TRUE(cases.Ok()) << cases.GetStatus().Message();
    EXPECT_EQ(cases->at(0).atol, 1234.5);
    EXPECT_EQ(cases->at(0).rtol, 2.5e-3);
    EXPECT_EQ(ToString(Json(Json::Array{1234.5, 1234567})), "[1234.5, 1234567]");
    EXPECT_EQ(StrCat(1234.5, " ", 1234567), "1234.5 1234567");
}

INSTANTIATE_TEST_SUITE_P(CommaAndArabicPoint, Locale, testing::Values(Point{"U002C", ","}, Point{"U066B", "\xD9\xAB"}));

} // namespace
} // namespace Mki
