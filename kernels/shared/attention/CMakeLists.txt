mki_topic(USES gemm)
