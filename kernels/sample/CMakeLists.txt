mki_operation(USES sampling)
