#include "examples/llm/rope_table.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "examples/llm/settings.h"

namespace Llm {
namespace {

using namespace Mki;

constexpr double kMaxFactor = 1e6;

Result<double> ReadOriginalContext(const JsonCursor &root, const JsonCursor &rope)
{
    constexpr std::string_view kKey = "original_max_position_embeddings";
    return (root.FindValue(kKey) ? root : rope).Number(kKey, 1, 1e9);
}

// Llama 3 blends much as YaRN does, but by the number of rotations.
Status ScaleAsLlama3(const JsonCursor &root, const JsonCursor &rope, double factor, std::vector<double> &frequencies)
{
    MKI_ASSIGN_OR_RETURN(const double low, rope.Number("low_freq_factor", 0, 1e6));
    MKI_ASSIGN_OR_RETURN(const double high, rope.Number("high_freq_factor", low + 1e-6, 1e7));
    MKI_ASSIGN_OR_RETURN(const double context, ReadOriginalContext(root, rope));
    for (double &frequency : frequencies) {
        const double rotations = context * frequency / (2 * std::numbers::pi);
        frequency = std::lerp(frequency / factor, frequency, std::clamp((rotations - low) / (high - low), 0.0, 1.0));
    }
    return {};
}

Result<RopeTable> ReadYarn(const JsonCursor &root, const JsonCursor &rope, double theta, int64_t elements,
                           double factor)
{
    if (IsSet(rope, "mscale") && IsSet(rope, "mscale_all_dim")) {
        return Unsupported(rope, "mscale is set, which is not supported");
    }
    Yarn yarn = {factor};
    MKI_ASSIGN_OR_RETURN(yarn.context, ReadOriginalContext(root, rope));
    MKI_ASSIGN_OR_RETURN(yarn.fastRotations, rope.Number("beta_fast", 1e-6, 1e6, yarn.fastRotations));
    MKI_ASSIGN_OR_RETURN(yarn.slowRotations, rope.Number("beta_slow", 1e-6, 1e6, yarn.slowRotations));
    MKI_ASSIGN_OR_RETURN(yarn.roundsOutwards, rope.Flag("truncate", true));
    RopeTable table = RopeTable::OfYarn(theta, elements, yarn);
    MKI_ASSIGN_OR_RETURN(table.amplitude, rope.Number("attention_factor", 0, 1e6, table.amplitude));
    return table;
}

} // namespace

RopeTable RopeTable::OfBase(double theta, int64_t elements)
{
    RopeTable table;
    for (int64_t element = 0; element < elements; element += 2) {
        table.frequencies.push_back(std::pow(theta, -static_cast<double>(element) / static_cast<double>(elements)));
    }
    return table;
}

RopeTable RopeTable::OfYarn(double theta, int64_t elements, const Yarn &yarn)
{
    const auto size = static_cast<double>(elements);
    const auto pairThatMakes = [&](double rotations) {
        return size * std::log(yarn.context / (rotations * 2 * std::numbers::pi)) / (2 * std::log(theta));
    };
    const double fast = pairThatMakes(yarn.fastRotations);
    const double slow = pairThatMakes(yarn.slowRotations);
    const double first = std::max(yarn.roundsOutwards ? std::floor(fast) : fast, 0.0);
    const double last = std::min(yarn.roundsOutwards ? std::ceil(slow) : slow, size - 1);
    RopeTable table = OfBase(theta, elements);
    for (double pair = 0; double &frequency : table.frequencies) {
        const double share = std::clamp((pair++ - first) / (last == first ? 1e-3 : last - first), 0.0, 1.0);
        frequency = std::lerp(frequency, frequency / yarn.factor, share);
    }
    table.amplitude = 1 + 0.1 * std::log(yarn.factor);
    return table;
}

Result<RopeTable> ReadRope(const JsonCursor &root, const std::optional<JsonCursor> &settings, int64_t headSize,
                           const RopeDefaults &defaults)
{
    const JsonCursor rope = settings.value_or(root);
    MKI_ASSIGN_OR_RETURN(double theta, root.Number(defaults.thetaKey, 1, 1e18, defaults.theta));
    MKI_ASSIGN_OR_RETURN(theta, settings ? rope.Number("rope_theta", 1, 1e18, theta) : Result<double>(theta));
    double share = defaults.rotatedShare;
    for (const JsonCursor &object : {root, rope}) {
        MKI_ASSIGN_OR_RETURN(share,
                             object.Number("partial_rotary_factor", defaults.rotatedShare == 1 ? 1 : 0, 1, share));
    }
    const auto elements = static_cast<int64_t>(static_cast<double>(headSize) * share);
    if (elements % 2 != 0) {
        return Unsupported(rope, "partial_rotary_factor leaves ", elements, " elements, and rope needs an even number");
    }
    RopeTable table = RopeTable::OfBase(theta, elements);
    if (!settings) {
        return table;
    }
    if (rope.FindValue("full_attention")) {
        return Unsupported(rope, "settings for each type of layer are not supported");
    }
    MKI_ASSIGN_OR_RETURN(const std::string type, ReadChoice(rope, rope.FindValue("rope_type") ? "rope_type" : "type",
                                                            {"default", "linear", "llama3", "yarn"}));
    MKI_ASSIGN_OR_RETURN(const double factor,
                         type == "default" ? Result<double>(1) : rope.Number("factor", 1, kMaxFactor));
    if (type == "yarn") {
        return ReadYarn(root, rope, theta, elements, factor);
    }
    if (type == "llama3") {
        MKI_RETURN_IF_ERROR(ScaleAsLlama3(root, rope, factor, table.frequencies));
        return table;
    }
    for (double &frequency : table.frequencies) {
        frequency /= factor;
    }
    return table;
}

} // namespace Llm
