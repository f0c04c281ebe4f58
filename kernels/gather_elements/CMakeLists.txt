mki_operation(USES lookup)
