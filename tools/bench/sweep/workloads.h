#pragma once

// What the benchmark sweep knows of the operations. To add one, write its `Draw` function and list it.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "mki/any.h"
#include "tools/bench/sweep/source.h"

namespace Mki::Tools {

struct DrawnCall {
    Any param = {};
    std::vector<TensorSpec> inputs = {};
    std::string description = {}; ///< What sets it apart from the workload's other calls.
    std::vector<std::pair<size_t, size_t>> inPlace = {};
};

/// One operation, or one function of it.
struct Workload {
    std::string operation; ///< Without its suffix.
    std::string function;
    DtypeSet dtypes;
    int64_t casesPerDtype;
    std::function<DrawnCall(ShapeSource &)> draw;
};

/// Appends a workload for each enumerator but the undefined one. `draw` takes the source and the enumerator.
template <NamedEnum Function, class Draw>
void AddEachFunction(std::vector<Workload> &workloads, const char *operation, DtypeSet dtypes, int64_t casesPerDtype,
                     const Draw &draw)
{
    for (const Enumerator &each : MkiEnumerators(Function())) {
        const auto function = static_cast<Function>(each.value);
        if (!each.name.ends_with("_UNDEFINED")) {
            workloads.push_back({operation, std::string(each.name.substr(each.name.find('_') + 1)), dtypes,
                                 casesPerDtype, [=](ShapeSource &source) { return draw(source, function); }});
        }
    }
}

void AddPointwiseAndRows(std::vector<Workload> &workloads);
void AddMoves(std::vector<Workload> &workloads);
void AddReductionsAndDraws(std::vector<Workload> &workloads);
void AddProducts(std::vector<Workload> &workloads);

} // namespace Mki::Tools
