mki_operation(USES copy)
