mki_operation()
