mki_topic()
