// Our map of the tensor cores' lanes, which the kernels and the host runner share, against NVIDIA's own in CuTe.
#include "kernels/common/cuda/mma_lanes.h"

#include <gtest/gtest.h>

#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

namespace AsdOps {
namespace {

// CuTe maps a lane and an element to a position, counted down the columns. One instruction has 8 columns of our 16.
template <class Instruction> void ExpectLanesOf()
{
    using Traits = cute::MMA_Traits<Instruction>;
    for (int lane = 0; lane < 32; ++lane) {
        for (int i = 0; i < kMmaElements; ++i) {
            const int left = typename Traits::ALayout()(lane, i);
            const int right = typename Traits::BLayout()(lane, i % 4);
            const int sum = typename Traits::CLayout()(lane, i % 4);
            EXPECT_EQ(PlaceInSums(lane, i), (MmaPlace{left % 16, left / 16}));
            EXPECT_EQ(PlaceInRight(lane, i), (MmaPlace{right / 8, right % 8 + i / 4 * 8}));
            EXPECT_EQ(PlaceInSums(lane, i), (MmaPlace{sum % 16, sum / 16 + i / 4 * 8}));
        }
    }
}

TEST(MmaLanes, HoldWhatMmaSyncExpects)
{
    ExpectLanesOf<cute::SM80_16x8x16_F32F16F16F32_TN>();
    ExpectLanesOf<cute::SM80_16x8x16_F32BF16BF16F32_TN>();
}

// Here a position is a bit, counted through the runs of all lanes.
template <class Instruction> MmaPlace LoadedByCute(int lane, int i)
{
    const int bit = typename cute::Copy_Traits<Instruction>::DstLayout()(lane, i * 16);
    return {bit / 128, bit % 128 / 16};
}

TEST(MmaLanes, GetWhatLdmatrixLoads)
{
    const auto within = [](MmaPlace loaded, MmaPlace (*runOf)(int)) {
        return MmaPlace{runOf(loaded.row).row, runOf(loaded.row).column + loaded.column};
    };
    for (int lane = 0; lane < 32; ++lane) {
        for (int i = 0; i < kMmaElements; ++i) {
            const MmaPlace plain = LoadedByCute<cute::SM75_U32x4_LDSM_N>(lane, i);
            const MmaPlace transposed = LoadedByCute<cute::SM75_U16x8_LDSM_T>(lane, i);
            EXPECT_EQ(PlaceInLoadedRuns(lane, i, false), plain);
            EXPECT_EQ(PlaceInLoadedRuns(lane, i, true), transposed);

            const MmaPlace right = PlaceInRight(lane, i);
            EXPECT_EQ(within(plain, RunOfLane), PlaceInSums(lane, i));
            EXPECT_EQ(within(transposed, RunOfLane), right);
            EXPECT_EQ(within(plain, RunOfLaneInTransposedRight), (MmaPlace{right.column, right.row}));
        }
    }
}

} // namespace
} // namespace AsdOps
