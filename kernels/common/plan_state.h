#pragma once

// Plain data that is too large for a tiling, as a plan's state. Planning the same kernel again reuses its memory, which
// lets a program change its token count without allocating.

#include <memory>

#include "mki/kernel_info.h"

namespace AsdOps {

template <class T> class PlanState : public std::enable_shared_from_this<PlanState<T>> {
public:
    /// `KernelFamily::prepare` calls this to get the state, which may still hold what the last plan left.
    static T &Reuse(Mki::KernelInfo &info)
    {
        const auto *kept = info.GetState<PlanState>();
        if (kept == nullptr || kept->weak_from_this().use_count() != 1) { // a copy of the kernel keeps its plan
            info.SetState(std::make_shared<PlanState>());
        }
        return info.GetState<PlanState>()->value_;
    }

    static const T &Of(const Mki::KernelInfo &info) { return info.GetState<PlanState>()->value_; }

private:
    mutable T value_ = {};
};

} // namespace AsdOps
