#include <ATen/TensorOperators.h>
#include <ATen/ops/argmax.h>

#include "asdops/params/verify_draft.h"
#include "test_utils/ops/shared/sample_golden.h"

namespace Mki::Test::VerifyDraftOp {
using namespace DrawGoldens;
namespace {

constexpr size_t kSettings = 4;

// The tokens up to the draft's end, or nothing if one of them or the length is out of range.
std::optional<std::vector<int64_t>> DraftOf(const GoldenContext &context, int64_t sequence)
{
    const at::Tensor all = Input(context, 1)[sequence];
    const int64_t length = Input(context, 2).defined() ? Input(context, 2)[sequence].item<int64_t>() : all.numel();
    if (length < 0 || length > all.numel()) {
        return std::nullopt;
    }
    std::vector<int64_t> draft;
    for (int64_t at = 0; at < length && all[at].item<int64_t>() != -1; ++at) {
        draft.push_back(all[at].item<int64_t>());
        if (draft.back() < 0 || draft.back() >= Input(context, 0).size(2)) {
            return std::nullopt;
        }
    }
    return draft;
}

// max(p − q, 0), or p if nothing is left of it.
Distribution Residual(const Distribution &p, const at::Tensor &q)
{
    Distribution rest = {p.weights, 4 * p.doubt};
    const double total = p.Total();
    for (size_t token = 0; token < rest.weights.size(); ++token) {
        rest.weights[token] = std::max(p.weights[token] - q.data_ptr<double>()[token] * total, 0.0);
    }
    return rest.Total() > 0 ? rest : p;
}

// The expected tokens, which follow the actual ones where rounding could decide. There are none if a row is invalid.
std::vector<int64_t> Verify(const GoldenContext &context, const Settings &settings, int64_t sequence,
                            const std::vector<int64_t> &draft)
{
    const at::Tensor logits = Input(context, 0)[sequence];
    const uint32_t randSeed = context.opDesc.specificParam.Get<AsdOps::OpParam::VerifyDraft>().randSeed;
    const RandomStream stream = StreamOf(randSeed, Input(context, kSettings + 4), sequence);
    std::vector<int64_t> tokens;
    for (int64_t at = 0;; ++at) {
        const std::optional<Distribution> p = DistributionOf(Widen(logits[at]), settings, sequence);
        if (!p) {
            return {};
        }
        const auto actual = Output(context, 0)[sequence][at].item<int64_t>();
        const int64_t drafted = at < std::ssize(draft) ? draft[at] : -1;
        if (drafted < 0 || p->isGreedy || !Input(context, 3).defined()) {
            if (tokens.emplace_back(p->Draw(stream.Uniform(at), actual)) != drafted) {
                return tokens;
            }
            continue;
        }
        const at::Tensor q = Widen(Input(context, 3)[sequence][at]).contiguous();
        const at::Tensor isBad = ~(q.ge(0) & q.le(1));
        const double margin =
            p->weights[drafted] - stream.Uniform(logits.size(0) + at) * q[drafted].item<double>() * p->Total();
        const bool isAccepted =
            std::abs(margin) <= 2 * p->doubt && p->weights[drafted] > 0 ? actual == drafted : margin > 0;
        if (isAccepted && !isBad[drafted].item<bool>()) {
            tokens.push_back(drafted);
            continue;
        }
        if (AnyOf(isBad)) {
            return {};
        }
        tokens.push_back(Residual(*p, q).Draw(stream.Uniform(at), actual));
        return tokens;
    }
}

Status VerifyDraftGolden(const GoldenContext &context)
{
    const Settings settings(context, kSettings);
    const at::Tensor tokens = Output(context, 0).new_full(Output(context, 0).sizes(), -1);
    bool isOutOfRange = false;
    bool isInvalid = false;
    for (int64_t sequence = 0; sequence < tokens.size(0); ++sequence) {
        const std::optional<std::vector<int64_t>> draft = DraftOf(context, sequence);
        const std::vector<int64_t> own = draft ? Verify(context, settings, sequence, *draft) : std::vector<int64_t>();
        isOutOfRange = isOutOfRange || !draft;
        isInvalid = isInvalid || (draft && own.empty());
        std::ranges::copy(own, tokens[sequence].data_ptr<int64_t>());
    }
    MKI_RETURN_IF_ERROR(ExpectEitherError(context, isOutOfRange, isInvalid));
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 0, tokens));
    return ExpectOutput(context, 1, tokens.ge(0).sum(1));
}

// As `transformers` verifies a draft that has no probabilities: it draws at every position, and keeps what agrees.
Result<Baseline> DrawAndCompare(const GoldenContext &context)
{
    const Settings settings(context, kSettings);
    const at::Tensor logits = Input(context, 0);
    if (Input(context, 2).defined() || Input(context, 3).defined() ||
        AnyOf(settings.topK.ne(logits.size(2)) | settings.topP.ne(1) | settings.minP.ne(0))) {
        return Fail(ErrorCode::UNSUPPORTED, "the baseline takes only a whole draft and a temperature");
    }
    return AsBaseline([logits, draft = Input(context, 1), isGreedy = !AnyOf(settings.temperature.ne(0)),
                       temperature = settings.temperature.clamp_min(1e-20).unsqueeze(2), tokens = Output(context, 0),
                       counts = Output(context, 1)] {
        tokens.copy_(isGreedy ? at::argmax(logits, 2)
                              : (logits / temperature).softmax(2).flatten(0, 1).multinomial(1).view(tokens.sizes()));
        const at::Tensor isPast = tokens.narrow(1, 0, draft.size(1)).ne(draft).cumsum(1).gt(0);
        tokens.narrow(1, 1, draft.size(1)).masked_fill_(isPast, -1);
        counts.copy_(tokens.ge(0).sum(1));
    });
}

} // namespace

MKI_EXPORT_REFERENCE(VerifyDraftOperation, .golden = &VerifyDraftGolden, .baseline = &DrawAndCompare)

} // namespace Mki::Test::VerifyDraftOp
