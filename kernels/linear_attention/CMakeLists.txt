mki_operation(USES gemm state_slots)
