#pragma once

// Runs a case under guard, and decides whether it passed.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mki/export.h"
#include "op_desc/case.h"
#include "test_utils/guarded_run.h"

namespace Mki::Test {

enum class CaseStatus : uint8_t {
    PASS,
    FAIL,  ///< The result is wrong, or is not the error that the case expects.
    ERROR, ///< The call was refused or could not be made, and the case did not expect that.
    SKIP,  ///< There was nothing to compare it with.
    RAN,   ///< No check was asked for.
};

/// In lower case, as in reports.
MKI_API std::string ToString(CaseStatus status);

enum class CheckAgainst : uint8_t {
    EXPECTED, ///< The case's `outTensors`, else the golden.
    CPU,      ///< The kernel that the same call gets on this CPU, without the case's pin.
    NOTHING,
};

struct CaseResult {
    CaseStatus status = CaseStatus::ERROR;
    std::string kernel = {};              ///< Empty if none was chosen.
    Status cause = {};                    ///< The call's error, expected or not, or what the check said.
    std::vector<HostTensor> outputs = {}; ///< Empty unless a kernel ran.

    bool IsBad() const { return status == CaseStatus::FAIL || status == CaseStatus::ERROR; }
};

/// A case with its inputs in host memory, in the form that `RunGuarded` and `ResidentCall` take.
struct LoadedCase {
    const Operation *operation = nullptr;
    LaunchParam call = {};
    OutputLayout layout = {};
    std::vector<OwnedTensor> inputs = {}; ///< What `call` points into.
};

MKI_API Result<LoadedCase> LoadCase(const Case &described, const Target &target = Target::Cpu());

/// A call that planning refuses gets no memory, so a case may describe tensors that no machine could hold.
MKI_API CaseResult RunCase(const Case &described, const Target &target = Target::Cpu(),
                           CheckAgainst against = CheckAgainst::EXPECTED);
MKI_API CaseResult RunCase(const Case &described, const LoadedCase &loaded, CheckAgainst against);

/// Checks each packed input against its original. A golden starts from the unpacked weight, so it would miss a wrong
/// packing.
MKI_API Status CheckPacking(const Case &described, std::span<const OwnedTensor> inputs);

/// The result of a case whose outputs were checked, with that outcome.
MKI_API CaseResult JudgeCheck(const Status &check);
/// The result of a case whose call ended in the error `refusal`.
MKI_API CaseResult JudgeRefusal(const Case &described, const Status &refusal);

} // namespace Mki::Test
