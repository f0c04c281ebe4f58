#pragma once

// Internal: how `DefaultThreadCount` decides.

#include <cstdint>
#include <optional>

#include "mki/export.h"

namespace Mki::Detail {

/// OpenMP starts a thread for each CPU that it saw when it was loaded, and knows nothing of quotas. In a container
/// whose quota is two of 64 CPUs, that team would spend most of its time throttled.
class MKI_INTERNAL_API ThreadBudget {
public:
    explicit ThreadBudget(std::optional<int64_t> cpuQuota);

    /// The count that the host gave OpenMP, or else as many as the affinity and the quota allow.
    int32_t Count() const;

private:
    int32_t processors_;
    int32_t allowed_;
    bool isSetByVariable_;
};

} // namespace Mki::Detail
