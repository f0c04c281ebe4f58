mki_operation(USES attention)
