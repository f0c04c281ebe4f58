#pragma once

// Finding the quickest kernel and tile for a call.

#include <cstdint>
#include <string>
#include <vector>

#include "op_desc/case.h"
#include "op_desc/tuning.h"
#include "tools/tune/gain.h"

namespace Mki::Tools {

enum class TuneOutcome : uint8_t {
    TUNED,   ///< Something beat the default by more than the noise.
    DEFAULT, ///< Nothing did.
    SKIP,
    ERROR,
};

/// In lower case, as in reports.
std::string NameOf(TuneOutcome outcome);

struct Contender {
    std::string kernel;
    Dims tile = {};
    double microseconds = 0;
};

struct TunedCall {
    std::string name;
    TuneOutcome outcome = TuneOutcome::SKIP;
    Status cause = {}; ///< Why the call was skipped or failed.
    CallPattern calls = {};
    std::vector<Contender> contenders = {}; ///< The default comes first. It is empty if nothing was timed.
    size_t best = 0;                        ///< The index of the quickest contender other than the default.
    Gain gain = {};

    const Contender &Chosen() const { return contenders[outcome == TuneOutcome::TUNED ? best : 0]; }
};

/// Appends the case's call, or each of a program's. One that an earlier entry covers is not timed again.
void TuneCase(const Case &described, const Target &target, double seconds, std::vector<TunedCall> &tuned);

} // namespace Mki::Tools
