mki_operation(USES collective)
