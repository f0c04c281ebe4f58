// The launches. On a GPU they only queue copies and NCCL's own kernels.
#include <algorithm>
#include <cstring>
#include <optional>

#include "kernels/shared/collective/collective.h"
#include "mki/runtime/cuda/runtime.h"

namespace AsdOps::Collective {
using namespace Mki;
namespace {

Status CheckCommunicator(const KernelArgs &args, int64_t ranks)
{
    const Communicator *communicator = args.run.communicator;
    if (communicator == nullptr) {
        return ranks == 1 ? Status() : InvalidArgument("ranks is ", ranks, ", but the launch has no communicator");
    }
    if (communicator->Size() != ranks) {
        return InvalidArgument("ranks is ", ranks, ", but the communicator has ", communicator->Size());
    }
    if (const Device &device = args.launch.GetTarget().device; communicator->GetDevice() != device) {
        return InvalidArgument("the call is for ", device, ", but the communicator is for ", communicator->GetDevice());
    }
    return {};
}

// Calls that differ between ranks would hang or mix up data, so the ranks compare theirs first.
Status CheckPeers(const KernelArgs &args, bool isOrdered)
{
    constexpr size_t kMaxRemembered = 65536;
    const Communicator *communicator = args.run.communicator;
    if (communicator == nullptr || communicator->Size() == 1 || args.run.peerCheck == PeerCheck::NEVER) {
        return {};
    }
    const TensorDesc &x = args.launch.GetInDesc(0);
    const Any &param = args.launch.GetParam();
    const Pattern pattern = args.Tiling<CollectiveTiling>().exchange.pattern;
    const uint64_t call = HashBits(HashBits(HashBits(HashBits(param.Hash(0), pattern), x.dtype), x.dims), isOrdered);
    const Mki::Detail::Transport &transport = communicator->GetTransport();
    if (args.run.peerCheck == PeerCheck::ONCE && transport.agreedCalls.contains(call)) {
        return {};
    }
    std::string description = StrCat(param.Type()->name, isOrdered ? " in order" : "", " on ", x.dtype, x.dims);
    for (const NamedValue &field : param.Values()) {
        description += StrCat(", ", field.name, " ", Spell(field.value));
    }
    std::optional<Cuda::OutsideCapture> outside;
    if (!communicator->GetDevice().IsCpu()) {
        outside.emplace();
    }
    MKI_RETURN_IF_ERROR((transport.host != nullptr ? transport.host : communicator)->Verify(description));
    if (transport.agreedCalls.size() == kMaxRemembered) {
        transport.agreedCalls.clear();
    }
    transport.agreedCalls.insert(call);
    return {};
}

Status Transfer(const KernelArgs &args, const Exchange &exchange, std::byte *to, const std::byte *from)
{
    Stream *stream = args.launch.GetTarget().IsCpu() ? nullptr : args.run.stream;
    const Communicator *communicator = args.run.communicator;
    return communicator != nullptr ? communicator->GetTransport().Run(exchange, to, from, stream)
                                   : Mki::Detail::ExchangeAlone(exchange, to, from, stream);
}

using Communicate = Status (*)(const KernelArgs &, const Exchange &, std::byte *to, const std::byte *from);

// Gives `communicate` buffers without gaps.
Status RunStaged(const KernelArgs &args, CopyKernel copy, Communicate communicate)
{
    const auto &[ranks, exchange, input, output, roundElements, scratchStart] = args.Tiling<CollectiveTiling>();
    MKI_RETURN_IF_ERROR(CheckCommunicator(args, ranks));
    MKI_RETURN_IF_ERROR(CheckPeers(args, communicate != Transfer));
    if (exchange.count == 0) {
        return {};
    }
    const auto *copies = args.info.GetState<StagingCopies>();
    const int64_t width = ElementSize(exchange.dtype);
    const std::byte *from = args.In(0);
    if (input.isNeeded) {
        auto *staged = ScratchPart(args, input.scratchStart);
        for (int64_t part = 0; part < input.parts; ++part) {
            MKI_RETURN_IF_ERROR(
                copy(args, copies->input, staged + part * exchange.Bytes(), from + part * input.partStride * width));
        }
        from = staged;
    }
    std::byte *to = output.isNeeded ? ScratchPart(args, output.scratchStart) : args.Out(0);
    MKI_RETURN_IF_ERROR(communicate(args, exchange, to, from));
    for (int64_t part = 0; output.isNeeded && part < output.parts; ++part) {
        MKI_RETURN_IF_ERROR(
            copy(args, copies->output, args.Out(0) + part * output.partStride * width, to + part * exchange.Bytes()));
    }
    return {};
}

// MPI only moves the terms. Each element is combined in the order of the ranks, whichever rank does it.
class OrderedCombiner {
public:
    OrderedCombiner(const KernelArgs &args, const Exchange &exchange)
        : args_(args), tiling_(args.Tiling<CollectiveTiling>()), width_(ElementSize(exchange.dtype)),
          fold_(FindFold(exchange.dtype, exchange.reduceType)), terms_(ScratchPart(args, tiling_.scratchStart))
    {
    }

    Status AllReduce(std::byte *to, const std::byte *from) const
    {
        // If every rank combines everything, one exchange is enough. That moves more bytes, except between two ranks.
        constexpr int64_t kMinSharedBytes = 4096;
        const int64_t ranks = tiling_.ranks;
        for (int64_t done = 0; done < tiling_.exchange.count;) {
            const int64_t left = tiling_.exchange.count - done;
            std::byte *next = to + done * width_;
            if (ranks <= 2 || left / ranks * width_ < kMinSharedBytes) {
                const int64_t count = std::min(left, tiling_.roundElements);
                MKI_RETURN_IF_ERROR(Combine(Pattern::ALL_GATHER, count, next, from + done * width_));
                done += count;
            } else {
                const int64_t share = std::min(left / ranks, tiling_.roundElements);
                std::byte *own = next + args_.run.communicator->Rank() * share * width_;
                MKI_RETURN_IF_ERROR(Combine(Pattern::ALL_TO_ALL, share, own, from + done * width_));
                MKI_RETURN_IF_ERROR(Transfer(args_, {Pattern::ALL_GATHER, tiling_.exchange.dtype, share}, next, own));
                done += share * ranks;
            }
        }
        return {};
    }

    Status ReduceScatter(std::byte *to, const std::byte *from) const
    {
        const int64_t part = tiling_.exchange.count;
        std::byte *sent = terms_ + tiling_.ranks * tiling_.roundElements * width_;
        for (int64_t done = 0; done < part; done += tiling_.roundElements) {
            const int64_t count = std::min(part - done, tiling_.roundElements);
            for (int64_t rank = 0; rank < tiling_.ranks; ++rank) {
                std::memcpy(sent + rank * count * width_, from + (rank * part + done) * width_, count * width_);
            }
            MKI_RETURN_IF_ERROR(Combine(Pattern::ALL_TO_ALL, count, to + done * width_, sent));
        }
        return {};
    }

private:
    // Gets `count` terms from each rank.
    Status Combine(Pattern pattern, int64_t count, std::byte *to, const std::byte *from) const
    {
        MKI_RETURN_IF_ERROR(Transfer(args_, {pattern, tiling_.exchange.dtype, count}, terms_, from));
        fold_(to, terms_, tiling_.ranks, count);
        return {};
    }

    const KernelArgs &args_;
    const CollectiveTiling &tiling_;
    int64_t width_;
    FoldFunction fold_;
    std::byte *terms_;
};

Status CombineInOrder(const KernelArgs &args, const Exchange &exchange, std::byte *to, const std::byte *from)
{
    const OrderedCombiner combiner(args, exchange);
    return exchange.pattern == Pattern::ALL_REDUCE ? combiner.AllReduce(to, from) : combiner.ReduceScatter(to, from);
}

Status RunOnCpu(const KernelArgs &args, Communicate communicate)
{
    const Status status = RunStaged(args, CopyViewOnCpu, communicate);
    return status.Ok() ? status : status.At(StrCat(args.launch.GetParam().Type()->name, "Operation"));
}

} // namespace

Status ExchangeOnCpu(const KernelArgs &args) { return RunOnCpu(args, Transfer); }
Status CombineInOrderOnCpu(const KernelArgs &args) { return RunOnCpu(args, CombineInOrder); }

#ifdef MKI_WITH_CUDA
Status ExchangeOnCuda(const KernelArgs &args) { return RunStaged(args, CopyViewOnCuda, Transfer); }
#endif

} // namespace AsdOps::Collective
