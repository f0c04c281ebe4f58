#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "mki/stream.h"

namespace Mki {

/// Gives a test cuda:0, and skips the test where there is none.
class GpuFixture : public testing::Test {
protected:
    void SetUp() override
    {
        const Result<Target> target = Target::Of(kGpu);
        if (!target.Ok()) {
            GTEST_SKIP() << target.GetStatus().Message();
        }
        target_ = *target;
        stream_ = *Stream::Create(kGpu);
    }

    template <class T> T *Allocate(size_t count)
    {
        return reinterpret_cast<T *>(buffers_.emplace_back(*Buffer::Allocate(count * sizeof(T), kGpu)).Data());
    }

    template <class T> T *Upload(const std::vector<T> &values)
    {
        T *copy = Allocate<T>(values.size());
        EXPECT_TRUE(CopyMemory(copy, values.data(), values.size() * sizeof(T), stream_).Ok());
        return copy;
    }

    template <class T> std::vector<T> Download(const T *from, size_t count)
    {
        std::vector<T> values(count);
        EXPECT_TRUE(CopyMemory(values.data(), from, count * sizeof(T), stream_).Ok());
        EXPECT_EQ(stream_.Synchronize().ToString(), "OK");
        return values;
    }

    static constexpr Device kGpu = {DeviceKind::CUDA, 0};

    Target target_;
    Stream stream_;
    std::vector<Buffer> buffers_;
};

} // namespace Mki
