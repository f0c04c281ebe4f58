mki_operation(USES gemm)
