#include "examples/llm/head_balance.h"

#include <algorithm>
#include <cmath>

#include "mki/dtype.h"

namespace Llm {

HeadBalance BalanceHead(std::span<const float> rows, std::span<const float> gain)
{
    constexpr double kMaxScale = 256;
    const size_t width = gain.size();
    const size_t count = rows.size() / width;
    HeadBalance balance;
    std::vector<double> imbalance;
    for (size_t column = 0; column < width; ++column) {
        double sum = 0;
        for (size_t row = 0; row < count; ++row) {
            sum += rows[(row * width) + column];
        }
        const float centre =
            balance.centre.emplace_back(Mki::bf16_t(static_cast<float>(sum / static_cast<double>(count))));
        double squares = 0;
        for (size_t row = 0; row < count; ++row) {
            squares += std::pow(rows[(row * width) + column] - centre, 2);
        }
        // The square root shares a column's excess evenly between the activation and the weight.
        const double ratio = std::sqrt(std::fabs(gain[column]) / std::sqrt(squares));
        imbalance.push_back(std::isfinite(ratio) ? ratio : 0);
    }
    std::vector<double> sorted = imbalance;
    std::ranges::sort(sorted);
    const double usual = sorted[width / 2];
    for (const double ratio : imbalance) {
        const double scale = usual > 0 ? std::clamp(ratio / usual, 1.0, kMaxScale) : 1;
        balance.scale.push_back(static_cast<float>(std::exp2(std::floor(std::log2(scale)))));
    }
    return balance;
}

} // namespace Llm
