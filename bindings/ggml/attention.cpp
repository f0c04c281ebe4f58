// Flash attention, and what prepares its keys: rope and the cache write.
#include "asdops/params/attention.h"

#include <ggml-impl.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "asdops/params/elewise.h"
#include "asdops/params/kv_cache_write.h"
#include "asdops/params/rope.h"
#include "bindings/ggml/tensors.h"
#include "bindings/ggml/translate.h"

namespace Mki::Ggml {
namespace {

using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Rope;

enum AttentionSource : uint8_t { Q, K, V, MASK, SINKS, KEY_ROWS };
enum AttentionParam : uint8_t { SCALE, ALIBI, SOFTCAP };
enum RopeSource : uint8_t { HEADS, POSITIONS, FREQUENCY_DIVISORS };
enum RopeParam : uint8_t {
    ROTATED = 1,
    MODE,
    TRAINED_CONTEXT = 4,
    BASE,
    INTERPOLATION,
    YARN_SHARE,
    MAGNITUDE,
    FAST_ROTATIONS,
    SLOW_ROTATIONS,
    FIRST_ROTATED = 15
};

// The radians by which each pair turns from one position to the next. YaRN interpolates the slow pairs only.
std::vector<float> FrequenciesOf(const ggml_tensor *rope)
{
    const auto number = [rope](RopeParam param) { return ggml_get_op_params_f32(rope, param); };
    const int rotated = ggml_get_op_params_i32(rope, ROTATED);
    float blend[2] = {};
    ggml_rope_yarn_corr_dims(rotated, ggml_get_op_params_i32(rope, TRAINED_CONTEXT), number(BASE),
                             number(FAST_ROTATIONS), number(SLOW_ROTATIONS), ggml_rope_get_truncate(rope), blend);
    std::vector<float> frequencies;
    for (int pair = 0; pair < rotated / 2; ++pair) {
        const double slowness = (static_cast<double>(pair) - blend[0]) / std::max(blend[1] - blend[0], 0.001F);
        const double kept = number(YARN_SHARE) == 0 ? 0 : number(YARN_SHARE) * (1 - std::clamp(slowness, 0.0, 1.0));
        frequencies.push_back(static_cast<float>(std::pow(double{number(BASE)}, -2.0 * pair / rotated) *
                                                 std::lerp(double{number(INTERPOLATION)}, 1.0, kept)));
    }
    return frequencies;
}

float MagnitudeOf(const ggml_tensor *rope)
{
    const bool isYarn = ggml_get_op_params_f32(rope, YARN_SHARE) != 0;
    return ggml_get_op_params_f32(rope, MAGNITUDE) *
           (isYarn ? 1 - 0.1F * std::log(ggml_get_op_params_f32(rope, INTERPOLATION)) : 1);
}

// ggml has no table for all positions, so a few calls make one for those of the graph's tokens.
Result<Calls::RopeTable> RopeTableOf(const ggml_tensor *rope, Calls &calls)
{
    for (const Calls::RopeTable &table : calls.RopeTables()) {
        if (std::ranges::equal(table.node->op_params, rope->op_params) &&
            table.node->src[POSITIONS] == rope->src[POSITIONS] &&
            table.node->src[FREQUENCY_DIVISORS] == rope->src[FREQUENCY_DIVISORS]) {
            return table;
        }
    }
    const auto apply = [&calls](Elewise::ElewiseType function, std::initializer_list<Tensor> inputs, const Tensor &y) {
        const bool isCast = function == Elewise::ELEWISE_CAST;
        calls.Add("ElewiseOperation", Elewise{function, isCast ? y.desc.dtype : TENSOR_DTYPE_UNDEFINED}, inputs, {y});
    };
    const int64_t tokens = rope->ne[2];
    const int64_t pairs = ggml_get_op_params_i32(rope, ROTATED) / 2;
    std::vector<int32_t> rows(tokens);
    std::iota(rows.begin(), rows.end(), 0);
    Calls::RopeTable table = {rope};
    MKI_ASSIGN_OR_RETURN(table.rows, calls.Constant(rows, {tokens}));
    MKI_ASSIGN_OR_RETURN(table.cos, calls.Lasting({.dtype = TENSOR_DTYPE_FLOAT, .dims = {tokens, pairs}}));
    MKI_ASSIGN_OR_RETURN(table.sin, calls.Lasting(table.cos.desc));
    MKI_ASSIGN_OR_RETURN(const Tensor frequencies, calls.Constant(FrequenciesOf(rope), {pairs}));
    MKI_ASSIGN_OR_RETURN(const Tensor positions, ViewOf(rope->src[POSITIONS], 2));
    MKI_ASSIGN_OR_RETURN(const Tensor column, calls.Temporary({.dtype = TENSOR_DTYPE_FLOAT, .dims = {tokens, 1}}));
    const Tensor &angles = table.sin;
    apply(Elewise::ELEWISE_CAST, {positions.Transpose(0, 1)}, column);
    apply(Elewise::ELEWISE_MUL, {column, frequencies}, angles);
    if (rope->src[FREQUENCY_DIVISORS] != nullptr) {
        MKI_ASSIGN_OR_RETURN(const Tensor divisors, ViewOf(rope->src[FREQUENCY_DIVISORS], 1));
        apply(Elewise::ELEWISE_DIV, {angles, divisors.Narrow(0, 0, pairs)}, angles);
    }
    apply(Elewise::ELEWISE_COS, {angles}, table.cos);
    apply(Elewise::ELEWISE_SIN, {angles}, table.sin);
    if (MagnitudeOf(rope) != 1) {
        MKI_ASSIGN_OR_RETURN(const Tensor magnitude, calls.Constant(std::vector{MagnitudeOf(rope)}, {}));
        apply(Elewise::ELEWISE_MUL, {table.cos, magnitude}, table.cos);
        apply(Elewise::ELEWISE_MUL, {table.sin, magnitude}, table.sin);
    }
    return calls.RopeTables().emplace_back(table);
}

} // namespace

Status TranslateFlashAttention(const ggml_tensor *node, Calls &calls)
{
    if (ggml_get_op_params_f32(node, ALIBI) != 0 || node->src[KEY_ROWS] != nullptr) {
        return Fail(ErrorCode::UNSUPPORTED, "it has ALiBi, or a list of the cache's rows");
    }
    MKI_ASSIGN_OR_RETURN(const Tensor q, ViewOf(node->src[Q]));
    MKI_ASSIGN_OR_RETURN(const Tensor k, ViewOf(node->src[K]));
    MKI_ASSIGN_OR_RETURN(const Tensor v, ViewOf(node->src[V]));
    MKI_ASSIGN_OR_RETURN(const Tensor mask, OptionalViewOf(node->src[MASK], GGML_MAX_DIMS));
    MKI_ASSIGN_OR_RETURN(const Tensor sinks, OptionalViewOf(node->src[SINKS], 1));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node));
    const AsdOps::OpParam::Attention param = {.scale = ggml_get_op_params_f32(node, SCALE),
                                              .softcap = ggml_get_op_params_f32(node, SOFTCAP)};
    calls.Add("AttentionOperation", param, {q, k, v, mask, sinks}, {y.Transpose(1, 2)});
    return {};
}

Status TranslateRope(const ggml_tensor *node, Calls &calls)
{
    const int mode = ggml_get_op_params_i32(node, MODE);
    if ((mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) ||
        ggml_get_op_params_i32(node, FIRST_ROTATED) != 0) {
        return Fail(ErrorCode::UNSUPPORTED, "it has several positions for a token, or starts inside a head");
    }
    MKI_ASSIGN_OR_RETURN(const Tensor x, ViewOf(node->src[HEADS], 3));
    MKI_ASSIGN_OR_RETURN(const Tensor y, ViewOf(node, 3));
    MKI_ASSIGN_OR_RETURN(const Calls::RopeTable table, RopeTableOf(node, calls));
    calls.Add("RopeOperation", Rope{mode == GGML_ROPE_TYPE_NEOX ? Rope::ROPE_HALVES : Rope::ROPE_NEIGHBOURS},
              {x, {}, table.cos, table.sin, table.rows}, {y});
    return {};
}

// The rows go to a cache of one page and one head, as keys whose values have no elements.
Status TranslateSetRows(const ggml_tensor *node, Calls &calls)
{
    if (node->ne[0] == 1) {
        return Fail(ErrorCode::UNSUPPORTED, "its rows are single elements");
    }
    MKI_ASSIGN_OR_RETURN(const Tensor rows, ViewOf(node->src[0], 3));
    MKI_ASSIGN_OR_RETURN(const Tensor slots, ViewOf(node->src[1], 1));
    MKI_RETURN_IF_ERROR(ViewOf(node, 2).GetStatus());
    MKI_ASSIGN_OR_RETURN(const Tensor page, ViewOf(node));
    const Tensor k = rows.Transpose(0, 1);
    const Tensor cache = page.Transpose(1, 2);
    calls.Add("KvCacheWriteOperation", AsdOps::OpParam::KvCacheWrite(),
              {k, k.Narrow(2, 0, 0), cache, cache.Narrow(3, 0, 0), slots}, {cache, cache.Narrow(3, 0, 0)});
    return {};
}

} // namespace Mki::Ggml
