mki_operation(USES lookup quant)
