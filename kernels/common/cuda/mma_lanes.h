#pragma once

// Which lane of a warp holds which element of a 16 × 16 operand of the tensor cores. The kernels and the host runner's
// twin both follow this, and a test compares it with CuTe's description of the hardware.

#include "mki/utils/host_device.h"

namespace AsdOps {

inline constexpr int kMmaSide = 16;
/// The elements of one operand in each lane. Neighbours 2i and 2i + 1 of a factor share a register.
inline constexpr int kMmaElements = 8;

struct MmaPlace {
    int row;
    int column;

    friend bool operator==(const MmaPlace &, const MmaPlace &) = default;
};

/// Element `i` of a lane, in the sums or in the left factor `[row, term]`.
MKI_HOST_DEVICE constexpr MmaPlace PlaceInSums(int lane, int i)
{
    return {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i / 4 * 8 + i % 2};
}

/// The same in the right factor `[term, column]`.
MKI_HOST_DEVICE constexpr MmaPlace PlaceInRight(int lane, int i)
{
    return {lane % 4 * 2 + i / 2 % 2 * 8 + i % 2, lane / 4 + i / 4 * 8};
}

/// `ldmatrix` reads 32 runs of 8 elements, each from the address that one lane gives. Element `i` of a lane comes from
/// the run of lane `row`, at `column`.
MKI_HOST_DEVICE constexpr MmaPlace PlaceInLoadedRuns(int lane, int i, bool transposes)
{
    const int top = i / 2 * 8;
    const int inPair = lane % 4 * 2 + i % 2;
    return transposes ? MmaPlace{top + inPair, lane / 4} : MmaPlace{top + lane / 4, inPair};
}

/// Returns where a lane's run starts in a square that has the operand's own layout.
MKI_HOST_DEVICE constexpr MmaPlace RunOfLane(int lane) { return {lane % 16, lane / 16 * 8}; }
/// Returns where it starts in a right factor that lies as `[column, term]`.
MKI_HOST_DEVICE constexpr MmaPlace RunOfLaneInTransposedRight(int lane)
{
    return {lane / 16 * 8 + lane % 8, lane / 8 % 2 * 8};
}

} // namespace AsdOps
