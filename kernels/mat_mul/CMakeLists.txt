mki_operation(USES gemm panel_gemm)
