mki_operation(USES pointwise)
