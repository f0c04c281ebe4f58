mki_topic(USES pointwise)
