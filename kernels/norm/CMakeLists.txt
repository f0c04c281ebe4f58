mki_operation(USES rows)
