#include "tools/bench/chart/chart.h"
#include "tools/bench/chart/palette.h"
#include "tools/bench/chart/speedup_axis.h"
#include "tools/output/printable.h"

namespace Mki::Tools {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>mki bench</title>
)";

constexpr std::string_view kPageStyle = R"(
body { font: 14px/1.4 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 90em;
       margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3em .6em; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--rule) }
th { position: sticky; top: 0; z-index: 1; background: var(--paper); vertical-align: bottom }
.text { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 16em }
small { display: block; color: var(--faint) }
.bad { color: var(--loss); font-weight: 600 }
.track { position: relative; height: 1em; width: 22em; margin: 0 .8em }
.track > * { position: absolute; height: 100% }
.track.share { width: 9em; margin: 0; background: var(--rule) }
.tick { transform: translate(-50%, -.2em); font-weight: normal }
.gain { background: var(--gain) } .loss { background: var(--loss) } .limit { background: var(--limit) }
.tie { width: 1px; top: -30%; height: 160%; background: var(--faint) }
)";

constexpr std::string_view kLegend =
    "<p><small>The speedup is LibTorch's time over mki's, on a logarithmic scale. The limit is the time for only "
    "moving a call's bytes, or for only its multiply-adds, in the same run.</small></p>\n";

// `content` is markup.
std::string Element(std::string_view tag, std::string_view content, std::string_view style = "")
{
    return StrCat("<", tag, style.empty() ? "" : StrCat(" class=\"", style, "\""), ">", content, "</", tag, ">");
}

std::string Cell(std::string_view content, std::string_view style = "") { return Element("td", content, style); }

std::string Share(double share) { return Fixed(share * 100, 2) + "%"; }

std::string Bar(std::string_view style, double start, double length)
{
    return StrCat("<div class=\"", style, "\" style=\"left: ", Share(start), "; width: ", Share(length), "\"></div>");
}

std::string SpeedupTrack(const SpeedupAxis &axis, double speedup)
{
    const SpeedupAxis::Bar bar = axis.BarOf(speedup);
    return Element("div",
                   StrCat(Bar(bar.isLoss ? "loss" : "gain", bar.start, bar.length), R"(<div class="tie" style="left: )",
                          Share(axis.Place(1)), "\"></div>"),
                   "track");
}

std::string Headings(const SpeedupAxis &axis)
{
    std::string ticks;
    for (const auto &[place, label] : axis.Ticks()) {
        ticks += StrCat(R"(<small class="tick" style="left: )", Share(place), "\">", label, "</small>");
    }
    return StrCat(R"(<tr><th class="text">Case</th><th>mki, µs</th><th>LibTorch, µs</th><th>Speedup</th>)",
                  Element("th", Element("div", ticks, "track")),
                  R"(<th colspan="2">Of the limit</th><th>Target</th></tr>)", "\n");
}

std::string Row(const Benchmark &benchmark, const SpeedupAxis &axis)
{
    const auto &[report, timings, minSpeedup, threads] = benchmark;
    std::string name =
        AsMarkup(report.name) + Element("small", AsMarkup(KernelOn(report.result.kernel, report.device)));
    if (report.result.status != Test::CaseStatus::PASS) {
        std::string remark = ToString(report.result.status);
        AppendTo(remark, report.result.cause.Ok() ? "unchecked" : report.Complaint(), ": ");
        name += Element("small", AsMarkup(remark), report.result.IsBad() ? "bad" : "");
    }
    const std::string cells =
        StrCat(Cell(name, "text"), Cell(Figure(timings.microseconds)), Cell(Figure(timings.torchMicroseconds)),
               Cell(Figure(timings.speedup)), Cell(timings.speedup ? SpeedupTrack(axis, *timings.speedup) : ""),
               Cell(Percent(timings.limitShare)),
               Cell(timings.limitShare ? Element("div", Bar("limit", 0, *timings.limitShare), "track share") : ""),
               Cell(StrCat(minSpeedup ? ToString(*minSpeedup) : "", " ", benchmark.Outcome()),
                    benchmark.Judge() == TargetVerdict::MISSED ? "bad" : ""));
    return Element("tr", cells) + '\n';
}

std::string Summary(std::span<const Benchmark> benchmarks)
{
    std::string summary = CountOutcomes(benchmarks) + ".";
    if (const std::vector<Benchmark> sorted = SortBySpeedup(benchmarks); sorted.size() > 1) {
        summary += StrCat(" The speedups have a geometric mean of ", Figure(MeanSpeedup(sorted)), ". The least is ",
                          Figure(sorted[0].timings.speedup), ", for “", AsMarkup(sorted[0].report.name), "”.");
    }
    return summary;
}

} // namespace

std::string ToHtml(std::span<const Benchmark> benchmarks, std::string_view hardware)
{
    const SpeedupAxis axis(benchmarks);
    std::string rows = Headings(axis);
    for (const Benchmark &benchmark : benchmarks) {
        rows += Row(benchmark, axis);
    }
    return StrCat(kHead, "<style>", kPalette, kPageStyle, "</style>\n<h1>mki bench</h1>\n",
                  Element("p", AsMarkup(hardware)), "\n", Element("p", Summary(benchmarks)), "\n", kLegend,
                  Element("table", rows), "\n</html>\n");
}

} // namespace Mki::Tools
