#include "examples/llm/ranks.h"

#include <bit>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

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

// Gives a rank's heads and key heads. Query heads stay with their key head.
std::pair<Range, Range> CutHeads(int64_t heads, int64_t keyHeads, int64_t rank, int64_t ranks)
{
    const int64_t group = heads / keyHeads;
    if (ranks <= keyHeads) {
        return {Cut(keyHeads, rank, ranks) * group, Cut(keyHeads, rank, ranks)};
    }
    const auto firstRankOf = [&](int64_t keyHead) { return keyHead * ranks / keyHeads; };
    const int64_t keyHead = ((rank + 1) * keyHeads - 1) / ranks;
    const Range inGroup = Cut(group, rank - firstRankOf(keyHead), firstRankOf(keyHead + 1) - firstRankOf(keyHead));
    return {{keyHead * group + inGroup.start, inGroup.count}, {keyHead, 1}};
}

uint64_t DigestOfRopes(const ModelConfig &config)
{
    uint64_t digest = 0;
    for (const RopeTable &rope : config.ropes) {
        digest = HashWord(HashBits(digest, rope.frequencies), std::bit_cast<uint64_t>(rope.amplitude));
    }
    return digest;
}

// What the weights' own digest does not imply.
std::string DescribeExtras(const ModelConfig &c)
{
    std::string kinds;
    for (const LayerKind layer : c.layers) {
        kinds += (layer.hasExperts ? "FWL" : "fwl")[layer.mixer];
    }
    return StrCat("layers ", kinds, ", a window of ", c.window, ", ", c.route.k, " experts",
                  c.route.renormalize ? " renormalised" : "", ", scales ", double{c.attentionScale.value_or(0)}, "/",
                  double{c.embeddingScale}, "/", double{c.residualScale}, "/", double{c.logitScale}, "/",
                  double{c.logitCap}, "/", double{c.norm.weightOffset}, "/", double{c.activation.alpha});
}

std::string Describe(const ModelConfig &c, const EngineOptions &o)
{
    return StrCat(c.layers.size(), " layers of ", o.weights.activations, "[", c.hidden, "] in ",
                  o.weights.packing.format, ", heads ", c.heads, "/", c.keyHeads, "/", c.headSize, ", feed-forward ",
                  c.feedForward, ", vocabulary ", c.vocabulary, ", end tokens ", ToString(std::span(c.endTokens)),
                  ", steps of ", o.capacity.tokens, "/", o.capacity.sequences, "/", o.capacity.outputs,
                  o.isPadded ? " padded" : "", o.mayNarrowProducts ? " with bfloat16 products" : "",
                  o.reusesPrefixes ? "" : " without prefix reuse", ", drafts of ", o.draft, ", context ", o.context,
                  " of ", o.cacheTokens, " on ", o.target.device.kind, ", a cache of ",
                  o.cacheDtype.value_or(o.weights.activations), " in pages of ", o.pageSize, ", ", c.positions,
                  " positions, ", c.norm.normType, " with epsilon ", double{c.norm.epsilon}, ", ",
                  c.activation.activationType, ", ", c.ropePairing, " and rope frequencies with the digest ",
                  DigestOfRopes(c), c.hasTiedHead ? ", a tied head" : "", c.hasQkNorm ? ", norms of q and k" : "",
                  c.hasQkvBias ? ", biases of q, k and v" : "", c.hasOutBias ? ", an output bias" : "",
                  c.hasFeedForwardBias ? ", feed-forward biases" : "", ", ", DescribeExtras(c));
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
    for (const auto &[count, what] :
         {std::pair{whole.experts, " experts"}, {whole.linear.heads, " heads of linear attention"}}) {
        if (count != 0 && ranks > count) {
            return InvalidArgument("the model has ", count, what, ", too few for ", ranks, " ranks");
        }
    }
    Share share = {.ranks = ranks, .vocabularyPart = (whole.vocabulary + ranks - 1) / ranks};
    std::tie(share.heads, share.keyHeads) = CutHeads(whole.heads, whole.keyHeads, rank, ranks);
    if (whole.linear.heads != 0) {
        std::tie(share.linearHeads, share.linearKeyHeads) =
            CutHeads(whole.linear.heads, whole.linear.keyHeads, rank, ranks);
    }
    share.experts = Cut(whole.experts, rank, ranks);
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
    whole.linear.heads = linearHeads.count;
    whole.linear.keyHeads = linearKeyHeads.count;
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

Result<Communicator *> JoinRanks(const ModelConfig &config, const EngineOptions &options, const Checkpoint &checkpoint)
{
    const Communicator &world = Communicator::JoinedWorld();
    if (world.Size() == 1) {
        return nullptr;
    }
    MKI_RETURN_IF_ERROR(world.Verify(Describe(config, options)));
    MKI_RETURN_IF_ERROR(VerifyAllReduce(world, config, options));
    MKI_RETURN_IF_ERROR(world.Verify(options.isBatchInvariant ? "--batch-invariant" : "no --batch-invariant"));
    MKI_ASSIGN_OR_RETURN(const uint64_t digest, checkpoint.Digest());
    MKI_RETURN_IF_ERROR(world.Verify(StrCat("weights with the digest ", digest)));
    return Communicator::World(options.target.device);
}

// Each CPU is divided among the ranks of this machine that may run on it.
Result<int32_t> ThreadsOfRank()
{
    struct Place {
        std::array<char, 256> machine = {};
        cpu_set_t cpus = {};
    };
    Place own;
    gethostname(own.machine.data(), own.machine.size());
    sched_getaffinity(0, sizeof(own.cpus), &own.cpus);
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> all,
                         Communicator::JoinedWorld().GatherText({reinterpret_cast<const char *>(&own), sizeof(own)}));
    std::vector<Place> places(all.size());
    for (size_t rank = 0; rank < all.size(); ++rank) {
        std::ranges::copy(all[rank], reinterpret_cast<char *>(&places[rank]));
    }
    double share = 1e-6; // so that thirds add up
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        const auto uses = [&](const Place &place) {
            return place.machine == own.machine && CPU_ISSET(cpu, &place.cpus);
        };
        share += uses(own) ? 1 / static_cast<double>(std::ranges::count_if(places, uses)) : 0;
    }
    const int32_t workers = Target::Cpu().workers;
    if (share >= CPU_COUNT(&own.cpus)) {
        return workers;
    }
    // A count below the CPUs that the user did not ask for is a container's quota, which the ranks share too.
    const double allowed =
        std::getenv("OMP_NUM_THREADS") != nullptr ? 1 : static_cast<double>(workers) / CPU_COUNT(&own.cpus);
    return std::clamp(static_cast<int32_t>(share * allowed), 1, workers);
}

} // namespace Llm
