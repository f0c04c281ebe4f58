#pragma once

// The GPU half of `PacketWalk`: finding a thread's packets, and moving them with the widest access that they allow.

#include <cstdint>
#include <cstring>

#include "kernels/common/cuda/launch.cuh"
#include "kernels/common/packet_walk.h"

namespace AsdOps {

/// `for (int64_t i = GridThread(); i < count; i += GridThreads())` covers any count with any grid.
__device__ inline int64_t GridThread() { return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline int64_t GridThreads() { return static_cast<int64_t>(gridDim.x) * blockDim.x; }

/// `value` divided by the extent of that axis of the walk.
__device__ inline int64_t DivideByExtent(const PacketWalk &walk, size_t axis, int64_t value)
{
    return static_cast<int64_t>((__umul64hi(value, walk.multipliers[axis]) + value) >> walk.shifts[axis]);
}

template <size_t OperandCount> struct PacketPlace {
    int64_t offsets[OperandCount]; ///< These locate the packet's first element.
    int count;                     ///< The last packet of a row may be short.
};

template <size_t OperandCount>
__device__ PacketPlace<OperandCount> Locate(const Layout &layout, const PacketWalk &walk, int64_t packet)
{
    size_t axis = layout.dims.size() - 1;
    int64_t rest = axis == 0 ? 0 : DivideByExtent(walk, axis, packet);
    const int64_t column = (packet - rest * walk.packetsPerRow) * walk.packetElements;
    PacketPlace<OperandCount> place;
    place.count = static_cast<int>(min(walk.packetElements, layout.Columns() - column));
    for (size_t operand = 0; operand < OperandCount; ++operand) {
        place.offsets[operand] = column * layout.strides[operand][axis];
    }
#pragma unroll 1
    while (axis-- > 0) {
        const int64_t outer = DivideByExtent(walk, axis, rest);
        const int64_t index = rest - outer * layout.dims[axis];
        for (size_t operand = 0; operand < OperandCount; ++operand) {
            place.offsets[operand] += index * layout.strides[operand][axis];
        }
        rest = outer;
    }
    return place;
}

/// `Locate` for a layout that may have a tile. The count is 0 where the number stands for no packet.
template <size_t OperandCount>
__device__ PacketPlace<OperandCount> LocateInTiles(const Layout &layout, const PacketWalk &walk, int64_t packet)
{
    if (walk.packetsPerTile == 0) {
        return Locate<OperandCount>(layout, walk, packet);
    }
    // This divides in 32 bits: a longer division would take registers, and so resident threads, from calls without a
    // tile too.
    PacketPlace<OperandCount> place = {};
    uint32_t tile = static_cast<uint32_t>(packet) / static_cast<uint32_t>(walk.packetsPerTile);
    uint32_t rest = static_cast<uint32_t>(packet) % static_cast<uint32_t>(walk.packetsPerTile);
#pragma unroll 1
    for (int axis = static_cast<int>(layout.dims.size()) - 1; axis >= 0; --axis) {
        const bool isColumns = axis + 1 == static_cast<int>(layout.dims.size());
        const auto extent = static_cast<uint32_t>(layout.dims[axis]);
        const auto side = static_cast<uint32_t>(layout.tile[axis]);
        const uint32_t tiles = (extent - 1) / side + 1;
        const uint32_t steps = isColumns ? static_cast<uint32_t>(walk.packetsPerRow) : side;
        const uint32_t elements = isColumns ? static_cast<uint32_t>(walk.packetElements) : 1;
        const uint32_t corner = tile % tiles * side;
        const uint32_t inTile = rest % steps * elements;
        const auto left = static_cast<int>(min(side, extent - corner) - inTile);
        if (isColumns || left <= 0) {
            place.count = left <= 0 ? 0 : min(static_cast<int>(elements), left);
        }
        for (size_t operand = 0; operand < OperandCount; ++operand) {
            place.offsets[operand] += (corner + inTile) * layout.strides[operand][axis];
        }
        tile /= tiles;
        rest /= steps;
    }
    place.count = rest == 0 ? place.count : 0;
    return place;
}

/// `N` neighbouring elements in registers. A whole one at an aligned address moves in a single access.
template <class T, int N> struct alignas(sizeof(T) * N) Packet {
    T values[N];

    __device__ static Packet Repeating(T value)
    {
        Packet packet;
        for (int i = 0; i < N; ++i) {
            packet.values[i] = value;
        }
        return packet;
    }

    /// Loads from an address that is a multiple of the packet's size.
    __device__ static Packet LoadAligned(const T *from)
    {
        Packet packet;
        const Word word = *reinterpret_cast<const Word *>(from);
        memcpy(static_cast<void *>(&packet), &word, sizeof(packet));
        return packet;
    }

    /// Places from `count` on get the first element, so that arithmetic on them is harmless.
    __device__ static Packet Load(const T *from, int64_t stride, int count)
    {
        if (IsOneAccess(from, stride, count)) {
            return LoadAligned(from);
        }
        Packet packet = Repeating(*from);
        for (int i = 1; i < N && stride != 0; ++i) {
            if (i < count) {
                packet.values[i] = from[i * stride];
            }
        }
        return packet;
    }

    __device__ void Store(T *to, int64_t stride, int count) const
    {
        if (IsOneAccess(to, stride, count)) {
            Word word;
            memcpy(&word, this, sizeof(word));
            *reinterpret_cast<Word *>(to) = word;
            return;
        }
        for (int i = 0; i < N; ++i) {
            if (i < count) {
                to[i * stride] = values[i];
            }
        }
    }

private:
    // nvcc would split the copy of a struct into its members.
    using Word =
        std::tuple_element_t<std::bit_width(sizeof(T) * N) - 1, std::tuple<uint8_t, uint16_t, uint32_t, uint2, uint4>>;

    __device__ static bool IsOneAccess(const T *at, int64_t stride, int count)
    {
        return count == N && stride == 1 && reinterpret_cast<uintptr_t>(at) % sizeof(Word) == 0;
    }
};

} // namespace AsdOps
