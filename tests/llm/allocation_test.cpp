#include <gtest/gtest.h>

#include <set>

#include "tests/core/allocation_counter.h"
#include "tests/core/expect.h"
#include "tests/llm/tiny_model.h"

namespace Llm {
namespace {

using namespace Mki;
using AsdOps::OpParam::PackWeight;

TEST(LlmAllocations, AreNoneInAnyDecodeStepAsTheBatchShrinksAndPagesFill)
{
    constexpr int64_t kSequences = 5;
    for (const auto &[type, format] : {std::pair{"qwen3", PackWeight::PACK_NATIVE},
                                       {"qwen3", PackWeight::PACK_INT8},
                                       {"qwen3", PackWeight::PACK_INT4},
                                       {"qwen3_moe", PackWeight::PACK_NATIVE},
                                       {"qwen3_moe", PackWeight::PACK_INT4},
                                       {"qwen3_5_text", PackWeight::PACK_NATIVE}}) {
        const TinyModel model(3, type);
        const auto engine = *Engine::Create({.model = model.Folder(), .weights = {.packing = {.format = format}}});
        std::mt19937 random;
        for (int64_t i = 1; i <= kSequences; ++i) {
            Request request = RandomRequest(random, 30, 20 * i);
            request.presencePenalty = i % 2 == 0 ? 0.5F : 0;
            request.logprobs = i > 3 ? std::optional(2) : std::nullopt;
            ASSERT_TRUE(Succeeds(engine->Submit(request)));
        }
        const auto step = [&] { return engine->Step([](const Event &) {}); };
        EXPECT_GT(AllocationsOf(step), 0) << "the prompts' step has new plans to make";
        std::set<size_t> batchSizes;
        while (engine->Unfinished() != 0) {
            batchSizes.insert(engine->Unfinished());
            ASSERT_EQ(AllocationsOf(step), 0) << type << " with " << *batchSizes.begin() << " sequences";
        }
        EXPECT_EQ(batchSizes.size(), kSequences);
    }
}

} // namespace
} // namespace Llm
