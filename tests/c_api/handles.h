#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "bindings/c/mki.h"

namespace Mki {

inline constexpr DLDevice kCpuDevice = {kDLCPU, 0};
inline constexpr DLDataType kFloat32 = {kDLFloat, 32, 1};
inline constexpr DLDataType kInt64 = {kDLInt, 64, 1};
inline constexpr const char *kMul = R"({"elewiseType": "mul"})";

using CallHandle = std::unique_ptr<MkiCall, void (*)(MkiCall *)>;
using PlanHandle = std::unique_ptr<MkiPlan, void (*)(MkiPlan *)>;
using ContextHandle = std::unique_ptr<MkiContext, void (*)(MkiContext *)>;
using DlTensors = std::vector<DLTensor>;

/// `OK`, or the code and the error text.
inline std::string Outcome(MkiStatus status)
{
    return status == MKI_OK ? "OK" : std::to_string(status) + " " + MkiGetLastError();
}

inline auto Fails(MkiStatus status, const std::string &text)
{
    return testing::AllOf(testing::StartsWith(std::to_string(status) + " "), testing::HasSubstr(text));
}

template <size_t Rank> DLTensor DlView(void *data, int64_t (&shape)[Rank], DLDataType dtype = kFloat32)
{
    return {data, kCpuDevice, Rank, dtype, shape, nullptr, 0};
}

inline CallHandle NewCall(const char *operation, const char *paramJson = nullptr)
{
    MkiCall *call = nullptr;
    EXPECT_EQ(Outcome(MkiCreateCall(operation, paramJson, &call)), "OK");
    return {call, MkiDestroyCall};
}

inline PlanHandle NewPlan(const CallHandle &call, const DlTensors &inputs, const DlTensors &outputs = {})
{
    MkiPlan *plan = nullptr;
    EXPECT_EQ(Outcome(MkiCreatePlan(call.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), &plan)),
              "OK");
    return {plan, MkiDestroyPlan};
}

inline ContextHandle NewContext(DLDevice device = kCpuDevice, void *stream = nullptr)
{
    MkiContext *context = nullptr;
    EXPECT_EQ(Outcome(MkiCreateContext(device, stream, &context)), "OK");
    return {context, MkiDestroyContext};
}

inline std::string RunPlan(const PlanHandle &plan, const DlTensors &inputs, const DlTensors &outputs,
                           const ContextHandle &context = NewContext())
{
    return Outcome(MkiRun(context.get(), plan.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()));
}

} // namespace Mki
