#pragma once

// Keeps the ranks of a job in step while they run cases. In a process that is alone, none of this waits.

#include <cstdint>
#include <string_view>
#include <vector>

#include "mki/communicator.h"
#include "mki/export.h"
#include "mki/utils/function_ref.h"
#include "test_utils/case_runner.h"

namespace Mki::Test {

/// The rank and size are those of `Communicator::JoinedWorld`.
MKI_INTERNAL_API int64_t JobRank();
MKI_INTERNAL_API int64_t JobSize();

MKI_INTERNAL_API bool IsCollective(const Any &param);
MKI_INTERNAL_API bool NamesCollective(std::string_view opName);
/// A collective case joins the job, and gets its size if it leaves `ranks` at 1.
MKI_INTERNAL_API void FitToJob(Case &described);
/// `MaterializeInputs`, but in a collective case each rank adds its number to the seed.
MKI_INTERNAL_API Result<std::vector<OwnedTensor>> MaterializeOwnInputs(const Case &described);

/// Every rank calls this with the same case. If it goes wrong on one it does on all, and none is left waiting.
/// After a device has failed in a collective launch no rank can be reached, so the process exits with a message.
MKI_INTERNAL_API CaseResult OnEveryRank(FunctionRef<CaseResult()> runCase);

/// The job's communicator for a collective call, once every rank has arrived with the same call. Null for another.
MKI_INTERNAL_API Result<Communicator *> JoinRanks(const Operation &operation, const LaunchParam &launch);

/// For goldens: each rank's copy of a host tensor, in the order of the ranks. With `ranks` 1, only this one's.
MKI_INTERNAL_API Result<std::vector<HostTensor>> FromEveryRank(const Tensor &own, int64_t ranks);

/// The largest of the ranks' numbers.
MKI_INTERNAL_API Result<double> LargestOfRanks(const Communicator &communicator, double own);

} // namespace Mki::Test
