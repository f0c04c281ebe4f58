mki_operation(USES gemm quant)
