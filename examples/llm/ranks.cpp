#include "examples/llm/ranks.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "asdops/params/all_gather.h"
#include "asdops/params/all_reduce.h"
#include "asdops/params/broadcast.h"
#include "examples/llm/engine.h"

namespace Llm {
namespace {

using namespace Mki;
namespace Op = AsdOps::OpParam;

// One of `parts` nearly equal ranges, the longer ones first. Each starts at a multiple of `unit`.
Range Cut(int64_t total, int64_t part, int64_t parts, int64_t unit = 1)
{
    const int64_t units = (total + unit - 1) / unit;
    const auto startOf = [&](int64_t index) {
        return std::min(total, (index * (units / parts) + std::min(index, units % parts)) * unit);
    };
    return {startOf(part), startOf(part + 1) - startOf(part)};
}

// Query heads stay with their key head.
void CutHeads(const ModelConfig &whole, int64_t rank, Share &share)
{
    const int64_t group = whole.heads / whole.keyHeads;
    if (share.ranks <= whole.keyHeads) {
        share.keyHeads = Cut(whole.keyHeads, rank, share.ranks);
        share.heads = share.keyHeads * group;
        return;
    }
    const auto firstRankOf = [&](int64_t keyHead) { return keyHead * share.ranks / whole.keyHeads; };
    const int64_t keyHead = ((rank + 1) * whole.keyHeads - 1) / share.ranks;
    share.keyHeads = {keyHead, 1};
    share.heads = Cut(group, rank - firstRankOf(keyHead), firstRankOf(keyHead + 1) - firstRankOf(keyHead));
    share.heads.start += keyHead * group;
}

std::string Describe(const ModelConfig &c, const EngineOptions &o)
{
    return StrCat(c.layers, " layers of ", o.weights.activations, "[", c.hidden, "] in ", o.weights.packing.format,
                  ", heads ", c.heads, "/", c.keyHeads, "/", c.headSize, ", feed-forward ", c.feedForward,
                  ", vocabulary ", c.vocabulary, ", end tokens ", ToString(std::span(c.endTokens)), ", steps of ",
                  o.capacity.tokens, "/", o.capacity.sequences, "/", o.capacity.outputs, o.isPadded ? " padded" : "",
                  ", context ", o.context, " of ", o.cacheTokens, " on ", o.target.device.kind);
}

// Every layer's call, which a pin or a required promise could send to another kernel on one rank.
Status VerifyAllReduce(const Communicator &world, const ModelConfig &config, const EngineOptions &options)
{
    LaunchParam call;
    call.SetTarget(options.target);
    call.SetRequired(options.isBatchInvariant ? Promises(Promise::BATCH_INVARIANT) : Promises());
    call.SetParam(Op::AllReduce{world.Size()});
    call.AddInTensor({Desc(options.weights.activations, {1, config.hidden})});
    MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation("AllReduce"));
    return world.Verify(*operation, call);
}

} // namespace

Result<Share> Share::Of(const ModelConfig &whole, int64_t rank, int64_t ranks)
{
    if (ranks > std::min(whole.heads, whole.feedForward)) {
        return InvalidArgument("the model has ", whole.heads, " heads and ", whole.feedForward,
                               " feed-forward columns, too few for ", ranks, " ranks");
    }
    Share share = {.ranks = ranks, .vocabularyPart = (whole.vocabulary + ranks - 1) / ranks};
    CutHeads(whole, rank, share);
    // Where that leaves the shares nearly even, cuts fall between the groups that quantisation makes.
    constexpr int64_t kGroup = 32;
    share.feedForward = Cut(whole.feedForward, rank, ranks, whole.feedForward >= 8 * kGroup * ranks ? kGroup : 1);
    share.vocabulary = Cut(whole.vocabulary, rank, ranks, share.vocabularyPart);
    return share;
}

ModelConfig Share::Narrowed(ModelConfig whole) const
{
    whole.heads = heads.count;
    whole.keyHeads = keyHeads.count;
    whole.feedForward = feedForward.count;
    return whole;
}

Status Share::AddUp(Context &context, const Tensor &partial) const
{
    return ranks == 1 ? Status() : context.Run("AllReduce", Op::AllReduce{ranks}, {partial}, {partial});
}

Status Share::JoinColumns(Context &context, const Tensor &own, const Tensor &all) const
{
    return ranks == 1 ? Status() : context.Run("AllGather", Op::AllGather{.ranks = ranks, .axis = 1}, {own}, {all});
}

Status Share::CopyFromFirstRank(Context &context, const Tensor &tensor) const
{
    return ranks == 1 ? Status() : context.Run("Broadcast", Op::Broadcast{ranks}, {tensor}, {tensor});
}

Result<Communicator *> JoinRanks(const ModelConfig &config, const EngineOptions &options)
{
    MKI_ASSIGN_OR_RETURN(const Communicator *world, Communicator::World());
    if (world->Size() == 1) {
        return nullptr;
    }
    MKI_RETURN_IF_ERROR(world->Verify(Describe(config, options)));
    MKI_RETURN_IF_ERROR(VerifyAllReduce(*world, config, options));
    return Communicator::World(options.target.device);
}

Result<std::optional<std::string>> ShareInput(const Communicator &world, std::optional<std::string> read)
{
    if (world.Size() == 1) {
        return read;
    }
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> all, world.GatherText(read ? "+" + *read : ""));
    return all[0].empty() ? std::nullopt : std::optional(all[0].substr(1));
}

int32_t ThreadsOfRank()
{
    const char *text = std::getenv("MPI_LOCALNRANKS"); // from mpiexec
    const int64_t neighbours = text != nullptr ? std::strtol(text, nullptr, 10) : 1;
    const int32_t workers = Target::Cpu().workers;
    return neighbours <= 1 ? workers
                           : std::clamp<int64_t>(std::thread::hardware_concurrency() / neighbours, 1, workers);
}

} // namespace Llm
