#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/lookup/lookup.h"

namespace AsdOps::Lookup {
using namespace Mki;
namespace {

// All `N` elements of a packet have the same index.
template <class T, int N>
__global__ void Gather(const __grid_constant__ LookupTiling tiling, const T *x, const void *indices, T *y,
                       const DataErrorKind *badIndex, ErrorRecord *record)
{
    using Operand = LookupCall::Operand;
    for (int64_t packet = GridThread(); packet < tiling.walk.packets; packet += GridThreads()) {
        const auto place = LocateInTiles<kMaxOperands>(tiling.layout, tiling.walk, packet);
        if (place.count == 0) {
            continue;
        }
        const int64_t index = tiling.indices.ReadAt(indices, place.offsets[Operand::INDICES]);
        auto values = Packet<T, N>::Repeating(0);
        if (tiling.indices.Allows(index)) {
            values = Packet<T, N>::Load(x + place.offsets[Operand::X] + tiling.SliceOffset(index), 1, place.count);
        } else {
            Report(record, tiling.indices.Error(badIndex, place.offsets[Operand::POSITION], index));
        }
        values.Store(y + place.offsets[Operand::Y], 1, place.count);
    }
}

} // namespace

Status LookUpOnCuda(const KernelArgs &args, const DataErrorKind &badIndex)
{
    const auto &tiling = args.Tiling<LookupTiling>();
    if (tiling.walk.packets == 0) {
        return CheckValuesOnCuda(args, tiling.indices, args.In(kIndicesInput), badIndex);
    }
    return VisitWidth(tiling.width, [&]<class T>() {
        return Launch(tiling.walk.packetElements == 1 ? Gather<T, 1> : Gather<T, kPacketBytes / sizeof(T)>,
                      tiling.walk.launch, args, tiling, args.In<T>(kSourceInput), args.In(kIndicesInput),
                      args.Out<T>(0), &badIndex, args.run.stream->GetErrorRecord());
    });
}

} // namespace AsdOps::Lookup
