// The spelling of tile frameworks records and runs a real program.
#include <gtest/gtest-spi.h>
#include <unistd.h>

#include "test_dev_func_runner.h"
#include "test_suite_stest_ops.h"

namespace {

using namespace npu::tile_fwk;

class TileCompat : public stest::TestSuite_STest_Ops_Aihac {
protected:
    // Rows `first` and 0 of a table that is read from a file.
    static std::vector<float> GatherRows(int32_t first)
    {
        const std::vector<float> table = {1, 2, 3, 4};
        const std::string path = testing::TempDir() + "tile_compat_" + std::to_string(getpid()) + ".bin";
        stest::Require(Mki::WriteFile(path, {reinterpret_cast<const char *>(table.data()), sizeof(float) * 4}));
        std::vector<int32_t> picks = {first, 0};
        uint8_t *result = allocDevAddr(sizeof(float) * 4);
        PROGRAM("lookup")
        {
            TileShape::Current().SetVecTile({1, 2});
            const Tensor rows(DT_FP32, {2, 2}, static_cast<uint8_t *>(readToDev(path, 4)), "rows");
            const Tensor at(DT_INT32, {2}, reinterpret_cast<uint8_t *>(picks.data()), "at");
            Tensor picked(DT_FP32, {2, 2}, result, "picked");
            FUNCTION("pick", {rows, at, picked}) { picked = Gather(rows, at, 0); }
        }
        EXPECT_THROW(readToDev(path, 5), std::runtime_error);
        std::filesystem::remove(path);
        DevFuncRunner::Run(Program::GetInstance().GetLastFunction());
        std::vector<float> values(4);
        CopyFromTensor(reinterpret_cast<uint8_t *>(values.data()), result, sizeof(float) * 4);
        return values;
    }
};

TEST_F(TileCompat, RunsARecordedFunctionWithItsTile)
{
    const std::vector<float> rows = GatherRows(1);
    EXPECT_TRUE(resultCmp({3, 4, 1, 2}, rows, 0));
    EXPECT_FALSE(resultCmp({3, 4, 1, 2.01F}, rows, 0.001F));
    EXPECT_EQ(Program::GetInstance().GetLastFunction()->program.Explain({}, 1)->nodes[0].call.GetTile(),
              (Mki::Dims{1, 2}));
}

TEST_F(TileCompat, AnErrorFailsTheTest) { EXPECT_FATAL_FAILURE(GatherRows(7), "OUT_OF_RANGE"); }

} // namespace
