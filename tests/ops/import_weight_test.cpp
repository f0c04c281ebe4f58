// tests/python/package/test_import_weight.py compares every source with the library that writes it.
#include "asdops/params/import_weight.h"

#include "asdops/params/export_weight.h"
#include "asdops/params/pack_weight.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::ImportWeightTests {
namespace {

using AsdOps::OpParam::ImportWeight;

Call SampleOfImportWeight()
{
    return {ImportWeight{ImportWeight::SOURCE_INT8},
            {Values(TENSOR_DTYPE_INT8, {2, 3}, {1}), Uniform(Desc(kF16, {2, 1}), -1, 1)}};
}
MKI_TEST_COMMON_RULES(ImportWeight, SampleOfImportWeight);

Call SampleOfExportWeight()
{
    const Call packing = {AsdOps::OpParam::PackWeight(), {Uniform(Desc(kF16, {2, 3}), -1, 1)}};
    return {AsdOps::OpParam::ExportWeight(), {RunGuarded(packing.GetOperation(), packing.ToLaunch()).outputs.at(0)}};
}
MKI_TEST_COMMON_RULES(ExportWeight, SampleOfExportWeight);

} // namespace
} // namespace Mki::Test::ImportWeightTests
