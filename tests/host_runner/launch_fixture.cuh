#pragma once

#include <gmock/gmock.h>

#include <string>

#include "kernels/common/cuda/launch.cuh"
#include "tests/host_runner/gpu_fixture.h"

namespace AsdOps {

class LaunchFixture : public Mki::GpuFixture {
protected:
    /// The status of the launch, as text.
    template <class Kernel, class... Arguments>
    std::string Try(Kernel kernel, const LaunchShape &shape, Arguments... arguments)
    {
        Mki::LaunchParam launch;
        launch.SetTarget(target_);
        return Launch(kernel, shape, {launch, Mki::KernelInfo(), {.stream = &stream_}}, arguments...).ToString();
    }
};

} // namespace AsdOps
