#pragma once

// The fixture and the data helpers of tests written for tile frameworks. The device is the CPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "asdops/tile_shape.h"
#include "mki/memory.h"
#include "op_desc/files.h"
#include "test_utils/compare.h"

// NOLINTBEGIN(readability-identifier-naming)
namespace npu::tile_fwk {
namespace stest {

/// The memory of the running test.
inline std::vector<Mki::Buffer> &Allocations()
{
    static std::vector<Mki::Buffer> allocations;
    return allocations;
}

/// GoogleTest fails a test that throws, and goes on with the next.
inline void Require(const Mki::Status &status)
{
    if (!status.Ok()) {
        throw std::runtime_error(status.ToString());
    }
}

class TestSuite_STest_Ops_Aihac : public testing::Test {
protected:
    void TearDown() override
    {
        Allocations().clear();
        Mki::TileShape::Current().Reset();
    }
};

} // namespace stest

inline void AclInit(const char *) {}
inline int32_t GetDeviceIdByEnvVar() { return 0; }
inline void RuntimeSetDevice(int32_t) {}

/// `$MKI_GOLDEN_DIR/<name of the running test>`.
inline std::string GetGoldenDir()
{
    const char *root = std::getenv("MKI_GOLDEN_DIR");
    stest::Require(root != nullptr ? Mki::Status() : Mki::InvalidArgument("MKI_GOLDEN_DIR is not set"));
    return std::string(root) + "/" + testing::UnitTest::GetInstance()->current_test_info()->name();
}

/// It starts as NaN, and lasts until the end of the test.
inline uint8_t *allocDevAddr(uint64_t bytes)
{
    Mki::Result<Mki::Buffer> buffer = Mki::Buffer::Allocate(bytes);
    stest::Require(buffer.GetStatus());
    auto *data = reinterpret_cast<uint8_t *>(stest::Allocations().emplace_back(std::move(*buffer)).Data());
    std::fill_n(data, bytes, 0xFF);
    return data;
}

/// Fills `values` from the start of the file.
template <class T> void readInput(const std::string &path, std::vector<T> &values)
{
    stest::Require(Mki::ReadFilePart(path, 0, std::as_writable_bytes(std::span(values))));
}

template <class T = float> void *readToDev(const std::string &path, size_t count)
{
    auto *data = reinterpret_cast<std::byte *>(allocDevAddr(count * sizeof(T)));
    stest::Require(Mki::ReadFilePart(path, 0, {data, count * sizeof(T)}));
    return data;
}

inline void CopyFromTensor(uint8_t *to, const uint8_t *from, uint64_t bytes) { std::copy_n(from, bytes, to); }

/// Whether every element is within `tolerance`, absolute plus relative. It prints the worst one that is not.
template <class T> bool resultCmp(const std::vector<T> &expected, const std::vector<T> &actual, float tolerance)
{
    const Mki::Status status = Mki::Test::CompareTensors(Mki::ViewOf(actual, {std::ssize(actual)}),
                                                         Mki::ViewOf(expected, {std::ssize(expected)}),
                                                         {.atol = tolerance, .rtol = tolerance});
    if (!status.Ok()) {
        std::cerr << status.ToString() << '\n';
    }
    return status.Ok();
}

} // namespace npu::tile_fwk
// NOLINTEND(readability-identifier-naming)
