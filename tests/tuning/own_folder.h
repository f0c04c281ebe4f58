#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "op_desc/files.h"
#include "op_desc/recording.h"
#include "op_desc/tuning.h"

namespace Mki {

/// Gives a test an empty folder, and switches off whatever it switched on.
class OwnFolder : public testing::Test {
protected:
    OwnFolder() { std::filesystem::create_directories(folder_); }

    void TearDown() override
    {
        StopRecording();
        StopTracing();
        ClearTuning();
        std::filesystem::remove_all(folder_);
    }

    std::filesystem::path folder_ = std::filesystem::path(testing::TempDir()) / ("mki-test-" + UniqueName());
};

} // namespace Mki
