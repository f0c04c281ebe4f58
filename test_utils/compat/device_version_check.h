#pragma once

// No device of this library is an Ascend chip. So a test that excludes one runs, and a test that needs one is skipped.

#include <gtest/gtest.h>

#define CHECK_DEVICE_VERSION_NOT_ASCEND310B() static_cast<void>(0)
#define CHECK_DEVICE_VERSION_NOT_ASCEND310P() static_cast<void>(0)
#define CHECK_DEVICE_VERSION_NOT_ASCEND910A() static_cast<void>(0)
#define CHECK_DEVICE_VERSION_NOT_ASCEND910B() static_cast<void>(0)

#define CHECK_DEVICE_VERSION_ASCEND310B() GTEST_SKIP() << "This test needs an Ascend 310B"
#define CHECK_DEVICE_VERSION_ASCEND310P() GTEST_SKIP() << "This test needs an Ascend 310P"
#define CHECK_DEVICE_VERSION_ASCEND910A() GTEST_SKIP() << "This test needs an Ascend 910A"
#define CHECK_DEVICE_VERSION_ASCEND910B() GTEST_SKIP() << "This test needs an Ascend 910B"
