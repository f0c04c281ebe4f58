#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "kernels/common/cuda/launch.cuh"

namespace AsdOps {

/// Launches kernels on cuda:0, and skips the test where there is none.
class GpuFixture : public testing::Test {
protected:
    void SetUp() override
    {
        const Mki::Result<Mki::Target> target = Mki::Target::Of(kGpu);
        if (!target.Ok()) {
            GTEST_SKIP() << target.GetStatus().Message();
        }
        launch_.SetTarget(*target);
        stream_ = *Mki::Stream::Create(kGpu);
    }

    template <class T> T *Allocate(size_t count)
    {
        return reinterpret_cast<T *>(buffers_.emplace_back(*Mki::Buffer::Allocate(count * sizeof(T), kGpu)).Data());
    }

    template <class T> T *Upload(const std::vector<T> &values)
    {
        T *copy = Allocate<T>(values.size());
        EXPECT_TRUE(Mki::CopyMemory(copy, values.data(), values.size() * sizeof(T), stream_).Ok());
        return copy;
    }

    template <class T> std::vector<T> Download(const T *from, size_t count)
    {
        std::vector<T> values(count);
        EXPECT_TRUE(Mki::CopyMemory(values.data(), from, count * sizeof(T), stream_).Ok());
        EXPECT_EQ(stream_.Synchronize().ToString(), "OK");
        return values;
    }

    /// The status of the launch, as text.
    template <class Kernel, class... Arguments>
    std::string Try(Kernel kernel, const LaunchShape &shape, Arguments... arguments)
    {
        return Launch(kernel, shape, {launch_, Mki::KernelInfo(), {.stream = &stream_}}, arguments...).ToString();
    }

    static constexpr Mki::Device kGpu = {Mki::DeviceKind::CUDA, 0};

    Mki::LaunchParam launch_;
    Mki::Stream stream_;
    std::vector<Mki::Buffer> buffers_;
};

} // namespace AsdOps
