mki_topic(USES gemm quant)
