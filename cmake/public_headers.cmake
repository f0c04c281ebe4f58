# The headers that are installed. Every other header is internal, and its symbols are hidden.

# A program that uses only these, and the parameter headers, compiles against every later release.
set(MKI_PUBLIC_HEADERS
  mki/any.h mki/communicator.h mki/cuda_graph.h mki/current_device.h mki/data_error.h mki/dtype.h mki/enums.h
  mki/export.h mki/fields.h mki/host_memory.h mki/kernel.h mki/kernel_info.h mki/kernel_table.h mki/launch_param.h
  mki/memory.h mki/operation.h mki/paged_cache.h mki/promises.h mki/run_info.h mki/scalar.h mki/status.h mki/stream.h
  mki/target.h mki/tensor.h mki/threads.h mki/version.h mki/formats/dtype_info.h mki/formats/encoding.h
  mki/formats/format_info.h
  mki/utils/SVector/SVector.h mki/utils/enum_set.h mki/utils/for_each.h mki/utils/fp16/fp16_t.h mki/utils/fp16/fp8_t.h
  mki/utils/function_ref.h mki/utils/hash.h mki/utils/host_device.h mki/utils/log/log.h mki/utils/text.h
  asdops/compiled_program.h asdops/context.h asdops/plugin.h asdops/program.h asdops/program_ops.h
  asdops/program_value.h asdops/registry.h asdops/tile_shape.h
  op_desc/call.h op_desc/case.h op_desc/files.h op_desc/gguf.h op_desc/host_copy.h op_desc/json.h op_desc/json_cursor.h
  op_desc/param_json.h op_desc/program_case.h
  op_desc/recording.h op_desc/tensor_file.h op_desc/tensor_spec.h op_desc/tuning.h)

# Plug-ins are built for one version of the library, so these may change.
set(MKI_PLUGIN_HEADERS
  kernels/common/element.h kernels/common/extents.h kernels/common/hardware.h kernels/common/launch_shape.h
  kernels/common/layout.h kernels/common/philox.h kernels/common/row_streams.h kernels/common/scratch.h
  kernels/common/shapes.h kernels/common/work_split.h kernels/common/cuda/element.cuh kernels/common/cuda/launch.cuh
  kernels/multinomial/multinomial/tiling/multinomial_tiling.h
  mki/runtime/cuda/check.cuh)

set(MKI_TEST_UTILS_HEADERS
  test_utils/case_runner.h test_utils/compare.h test_utils/float_util.h test_utils/golden.h test_utils/guarded_run.h
  test_utils/host_tensor.h test_utils/op_test.h test_utils/profile.h test_utils/reference.h test_utils/sample.h
  test_utils/sweep.h test_utils/workload.h)

function(mki_publish_headers target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  target_sources(${target} PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${ARGN})
endfunction()
