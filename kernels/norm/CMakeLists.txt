mki_operation(USES gemm rows)
