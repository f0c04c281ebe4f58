#include <algorithm>

#include "tools/bench/chart/chart.h"
#include "tools/bench/chart/palette.h"
#include "tools/bench/chart/speedup_axis.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

constexpr std::string_view kPictureStyle = R"(
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.heading { font-weight: 600 } .note, .tick { font-size: 11px; fill: var(--faint) }
.name, .figure { text-anchor: end } .tick { text-anchor: middle }
.paper { fill: var(--paper) } .rule { fill: var(--rule) } .tie { fill: var(--faint) }
.gain { fill: var(--gain) } .loss { fill: var(--loss) } .limit { fill: var(--limit) }
)";

// In pixels.
constexpr double kMargin = 16;
constexpr double kLetterWidth = 7; // no font is at hand to measure, so this is a little over the usual mean
constexpr double kRowHeight = 22;
constexpr double kBarHeight = 12;
constexpr double kFigureWidth = 56;
constexpr double kSpeedupWidth = 280;
constexpr double kLimitWidth = 130;
constexpr double kTop = kMargin + (2 * kRowHeight);

std::string Pixels(const char *name, double value) { return StrCat(" ", name, "=\"", Fixed(value, 1), "\""); }

std::string Box(const char *style, double x, double y, double width, double height)
{
    return StrCat("<rect class=\"", style, "\"", Pixels("x", x), Pixels("y", y), Pixels("width", width),
                  Pixels("height", height), "/>\n");
}

// On the row that starts at `top`.
std::string Text(const char *style, double x, double top, std::string_view text)
{
    constexpr double kBaseline = 15.5;
    return StrCat("<text class=\"", style, "\"", Pixels("x", x), Pixels("y", top + kBaseline), ">", AsMarkup(text),
                  "</text>\n");
}

std::string Bar(const char *style, double x, double top, double width)
{
    return Box(style, x, top + ((kRowHeight - kBarHeight) / 2), width, kBarHeight);
}

// Where the columns start. Each bar has its figure on its left.
struct Columns {
    explicit Columns(std::span<const Benchmark> benchmarks)
    {
        size_t letters = 0;
        for (const Benchmark &each : benchmarks) {
            letters = std::max(letters, CountCharacters(Printable(each.report.name)));
        }
        speedup = kMargin + (kLetterWidth * static_cast<double>(letters)) + kFigureWidth;
        limit = speedup + kSpeedupWidth + kFigureWidth;
    }

    double speedup;
    double limit;
};

std::string Row(const Benchmark &benchmark, const SpeedupAxis &axis, const Columns &columns, double top)
{
    constexpr double kGap = 8;
    const Timings &timings = benchmark.timings;
    std::string row = Text("name", columns.speedup - kFigureWidth, top, benchmark.report.name);
    if (timings.speedup) {
        const SpeedupAxis::Bar bar = axis.BarOf(*timings.speedup);
        row += Text("figure", columns.speedup - kGap, top, Figure(timings.speedup) + "×") +
               Bar(bar.isLoss ? "loss" : "gain", columns.speedup + (bar.start * kSpeedupWidth), top,
                   bar.length * kSpeedupWidth);
    } else {
        row += Text("note", columns.speedup + kGap, top,
                    timings.microseconds ? "no baseline" : "not timed: " + ToString(benchmark.report.result.status));
    }
    if (timings.limitShare) {
        row += Text("figure", columns.limit - kGap, top, Percent(timings.limitShare)) +
               Bar("rule", columns.limit, top, kLimitWidth) +
               Bar("limit", columns.limit, top, *timings.limitShare * kLimitWidth);
    }
    return row;
}

} // namespace

std::string ToSvg(std::span<const Benchmark> benchmarks, std::string_view hardware)
{
    const SpeedupAxis axis(benchmarks);
    const Columns columns(benchmarks);
    const double rowsHeight = kRowHeight * static_cast<double>(benchmarks.size());
    const double width = columns.limit + kLimitWidth + kMargin;
    const double height = kTop + rowsHeight + kRowHeight + kMargin;

    std::string shapes = Box("paper", 0, 0, width, height) +
                         Text("heading", columns.speedup, kMargin, "Speed against LibTorch") +
                         Text("heading", columns.limit, kMargin, "Share of the limit");
    for (const auto &[place, label] : axis.Ticks()) {
        const double x = columns.speedup + (place * kSpeedupWidth);
        shapes += Text("tick", x, kTop - kRowHeight, label) +
                  Box(place == axis.Place(1) ? "tie" : "rule", x - 0.5, kTop, 1, rowsHeight);
    }
    double top = kTop;
    for (const Benchmark &benchmark : benchmarks) {
        shapes += Row(benchmark, axis, columns, top);
        top += kRowHeight;
    }
    shapes += Text("note figure", width - kMargin, top + (kMargin / 2), hardware);
    return StrCat(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img")", Pixels("width", width),
                  Pixels("height", height), " viewBox=\"0 0 ", Fixed(width, 1), " ", Fixed(height, 1), "\">\n",
                  "<title>mki against LibTorch and against the hardware's limit</title>\n<style>", kPalette,
                  kPictureStyle, "</style>\n", shapes, "</svg>\n");
}

} // namespace Mki::Tools
