mki_topic(USES copy)
