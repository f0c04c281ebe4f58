mki_operation(USES quant)
